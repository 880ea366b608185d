"""What a note costs each neural model at its published size: `python -m benchmarks.models [CODES] [MODEL]...`."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import encoders, words
from benchmarks.case import apart, timed
from benchmarks.inputs import WORDS_PER_TOKEN
from benchmarks.networks import train_ours, untrained
from icdlab.coder import Coder
from icdlab.data.corpus import Corpus
from icdlab.models.manifest import Manifest
from icdlab.models.recipes import recipe
from icdlab.models.saved import SavedModel
from icdlab.models.table import BACKBONES

# These have the layout and size of the papers' encoders.
MODERNBERT = {"encoder": encoders.MODERNBERT}
ROBERTA = {"encoder": {"name": "FacebookAI/roberta-base"}}
BASE = {"hidden_size": 768, "intermediate_size": 3072, "num_hidden_layers": 12, "num_attention_heads": 12}
LONGFORMER = {"encoder": {"name": "scratch:longformer", "config": BASE | {"attention_window": 512}}}
SETTINGS = {
    **dict.fromkeys(BACKBONES, words.WORDS),
    "laat+ksi": words.WORDS | {"two_stage": False},
    "laat+mcda": words.WORDS | {"topic_iterations": 1},
    **dict.fromkeys(("plm-icd", "gki-icd"), ROBERTA),
    "kept": LONGFORMER,
    **dict.fromkeys(("vanilla-cbm", "shifamind"), MODERNBERT),
}


def measure(folder: Path, seed: int, name: str) -> dict[str, float]:
    """Seconds per note. Prediction goes through `Coder`, and gives evidence for 15 codes."""
    settings, corpus = recipe(name, SETTINGS[name]), Corpus(folder / "cohort")
    count, scale = (3, 1.0) if "encoder" in SETTINGS[name] else (32, WORDS_PER_TOKEN)
    model, examples = untrained(folder, seed, settings, count, scale)
    seconds = {"train": train_ours(model, examples, settings) / count}
    coder = Coder(SavedModel(Manifest.of(corpus.record, model=name, settings={}, threshold=0.5), model))
    texts = list(corpus.texts())
    # For prediction, each note trained on gives way to the cohort's note of the nearest length.
    lengths = np.array([len(ids) for ids in model.reader.ids(texts)])
    chosen = [texts[np.abs(lengths - length).argmin()] for length in examples.tokens.lengths]
    for key, evidence in (("predict", False), ("with_evidence", True)):
        seconds[key] = timed(partial(coder.predict, chosen, 15, evidence))[0] / len(chosen)
    return {key: float(f"{value:.3g}") for key, value in seconds.items()}


def main(codes: int, names: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        words.prepare(Path(scratch), 0, codes)
        for name in names or SETTINGS:
            seconds, peak = apart(partial(measure, name=name), Path(scratch), 0)
            print(json.dumps({"model": name, "codes": codes, **seconds, "peak_mb": peak}), flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50, sys.argv[2:])
