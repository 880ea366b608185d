"""Write the fixtures of a new saved-model format: `python tests/save_format.py`. Older ones never change."""

import json
import tempfile
from pathlib import Path

from building import Bench, make_cohort

from icdlab.models.manifest import FORMAT

TEXT = "Known hypertension and GERD. Denies fever. Takes atorvastatin."
BRIEF = {"training": {"epochs": 2}, "max_tokens": 96}
WORDS = BRIEF | {"words": {"size": 4}}
SIZES = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 130}
ENCODER = BRIEF | {"encoder": {"config": SIZES}}
TINY = {
    "tfidf": {"max_terms": 100},
    "ledger": {"near_matches": True, "min_patients": 20},
    "caml+ksi": WORDS | {"filters": 4},
    "laat+mcda": WORDS | {"hidden": 4},
    "multirescnn": WORDS | {"filters": 2},
    "dcan": WORDS | {"channels": 4, "projection": 4},
    **dict.fromkeys(["plm-icd", "gki-icd", "kept", "vanilla-cbm", "shifamind"], ENCODER),
}

if __name__ == "__main__":
    target, expected = Path(__file__).parent / "formats" / str(FORMAT), {"text": TEXT}
    target.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        source = {"kind": "demo", "system": "icd10", "sensitivity": "synthetic", "patients": 100}
        bench = Bench(Path(scratch), make_cohort(Path(scratch), source, {"labels": {"top": 3}}))
        for name, changes in TINY.items():
            model = bench.fit(name, changes)
            bench.save(name, model, target / name, changes)
            expected[name] = model.predict([TEXT]).matrix[0].tolist()
    (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
