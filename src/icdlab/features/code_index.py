"""Every name of ICD-10-CM with its stems and its vector. The vectors take minutes, and are made once."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from icdlab.features.code_names import OWN_TERMS, Name, official_names, own_terms, users_terms
from icdlab.features.sentence_encoder import SentenceEncoder, fetch_encoder
from icdlab.features.spec import FeatureInputs, FeatureSpec
from icdlab.files.atomic import atomic, write_json
from icdlab.files.cache import cache_folder
from icdlab.files.hashing import hash_file, hash_folder, hash_value, versions
from icdlab.files.named import NamedFiles
from icdlab.knowledge.tabular import Notes, Tree, tabular_notes, tabular_tree
from icdlab.text.language import language_hash
from icdlab.text.stems import stems_of

NAMES, VECTORS, TABULAR, ENCODER = "names.json", "vectors.safetensors", "tabular.json", "encoder"
PROGRESS_STEPS, MANY_NAMES = 20, 5000


class IndexSpec(FeatureSpec):
    encoder: str | None
    terms: Path | None

    def also_reads(self, inputs: FeatureInputs) -> Any:
        return self.sources(inputs.files)

    def sources(self, files: NamedFiles) -> Any:
        named = [files.hash(path) for path in (self.encoder, self.terms) if path and files.is_known(path)]
        return [versions("simple-icd-10-cm", "pystemmer"), language_hash("en"), hash_file(OWN_TERMS), named]

    def build(self, inputs: FeatureInputs, needed: Mapping[str, Path], out: Path) -> None:
        self.write(inputs.files, out)

    def write(self, files: NamedFiles, out: Path) -> None:
        tree = tabular_tree()
        added = users_terms(files.require(self.terms), tree) if self.terms else []
        if self.encoder:
            fetch_encoder(self.encoder, files, out / ENCODER)
        _write_index(out, [added, list(own_terms()), official_names(tree)], tree, tabular_notes())


def _write_index(folder: Path, groups: list[list[Name]], tree: Tree, notes: Notes) -> None:
    """With vectors, if the encoder is in the folder already. Those of each group are kept for the next index."""
    rows = [[*name, " ".join(stems_of(name.text, "en"))] for names in groups for name in names]
    write_json(folder / NAMES, rows, indent=None)
    parts = {"titles": tree.titles, "terms": {}, "seventh": tree.seventh, "endings": tree.endings}
    write_json(folder / TABULAR, {"tree": parts, "notes": vars(notes)}, indent=None)
    if (folder / ENCODER).exists():
        vectors = [_vectors([name.text for name in names], folder / ENCODER) for names in groups if names]
        save_file({"vectors": np.concatenate(vectors).astype(np.float32)}, folder / VECTORS)


def _vectors(texts: list[str], encoder: Path) -> np.ndarray:
    path = cache_folder() / f"vectors-{hash_value(hash_folder(encoder), texts)}.safetensors"
    if not path.exists():
        shown = 0

        def show(done: int) -> None:
            nonlocal shown
            if len(texts) > MANY_NAMES and (step := done * PROGRESS_STEPS // len(texts)) > shown:
                shown = step
                print(f"Indexing ICD-10-CM, once: {done:,} of {len(texts):,} names", file=sys.stderr, flush=True)

        vectors = SentenceEncoder(encoder).encode(texts, show).astype(np.float16)
        with atomic(path) as scratch:
            save_file({"vectors": vectors}, scratch)
    return load_file(path)["vectors"]
