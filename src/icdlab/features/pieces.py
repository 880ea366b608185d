"""A transformer's tokens: a published encoder's own, or whole words for one trained from scratch."""

from collections.abc import Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from icdlab.errors import IcdlabError
from icdlab.features.spec import FeatureSpec, Material
from icdlab.features.tokens import Tokens
from icdlab.features.words import common_terms
from icdlab.files.atomic import read_json, write_json
from icdlab.files.hashing import hash_folder

SCRATCH, PRETRAINED = "scratch", "pretrained"
MARKERS = ("pad", "cls", "sep", "mask", "unk")


class PieceReader:
    def __init__(self, tokenizer: Tokenizer, facts: dict[str, Any]) -> None:
        """`facts` holds the marker ids, and for a published encoder its revision and configuration."""
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a note is text
        self.tokenizer, self.facts = tokenizer, facts

    @property
    def size(self) -> int:
        return int(self.tokenizer.get_vocab_size())

    @property
    def mask_id(self) -> int:
        return self.marker("mask")

    def marker(self, name: str) -> int:
        if self.facts["markers"][name] is None:
            raise IcdlabError(f"this encoder's tokenizer has no {name} token, which the model needs")
        return int(self.facts["markers"][name])

    def ids(self, texts: Sequence[str]) -> list[np.ndarray]:
        encodings = self.tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        return [np.array(encoding.ids, np.int32) for encoding in encodings]

    def offsets(self, text: str) -> np.ndarray:
        return np.array(self.tokenizer.encode(text, add_special_tokens=False).offsets, int).reshape(-1, 2)

    def save(self, folder: Path) -> None:
        self.tokenizer.save(str(folder / "tokenizer.json"))
        write_json(folder / "encoder.json", self.facts)

    @classmethod
    def load(cls, folder: Path) -> "PieceReader":
        return cls(Tokenizer.from_file(str(folder / "tokenizer.json")), read_json(folder / "encoder.json"))


class PieceSpec(FeatureSpec):
    name: str  # on the Hugging Face hub, or a folder, or `scratch`
    revision: str | None = None

    def outside_inputs(self, material: Material) -> str:
        folder = self._folder(material)
        return hash_folder(folder) if folder else ""

    def build(self, material: Material, needed: Mapping[str, Path], out: Path) -> None:
        if self.name == SCRATCH:
            reader = _from_notes(material)
        else:
            reader = self._published(self._folder(material) or self.name, out / PRETRAINED)
        reader.save(out)
        texts = material.corpus.texts()
        batches = iter(lambda: list(islice(texts, 256)), [])
        Tokens.write(chain.from_iterable(map(reader.ids, batches)), out)

    def _folder(self, material: Material) -> Path | None:
        return material.locate(self.name) if self.name != SCRATCH and material.locate(self.name).is_dir() else None

    def _published(self, source: Path | str, weights: Path) -> PieceReader:
        """The weights are kept too, so that no trial needs the network or the user's folder."""
        from transformers import AutoConfig, AutoModel, AutoTokenizer

        quieten_transformers()
        try:
            config = AutoConfig.from_pretrained(source, revision=self.revision, trust_remote_code=False)
            revision = getattr(config, "_commit_hash", None) or self.revision
            tokenizer = AutoTokenizer.from_pretrained(source, revision=revision, trust_remote_code=False)
            encoder = AutoModel.from_pretrained(source, revision=revision, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise IcdlabError(
                f"the encoder {self.name} could not be loaded ({type(error).__name__}). Check the name and the "
                "network, or download it elsewhere and give its folder as encoder.name"
            ) from None
        encoder.pooler = None  # unused, and often random
        encoder.save_pretrained(weights)
        markers = {name: getattr(tokenizer, f"{name}_token_id") for name in MARKERS}
        facts = {
            "markers": markers,
            "revision": revision,
            "config": config.to_diff_dict() | {"model_type": config.model_type},
        }
        return PieceReader(tokenizer.backend_tokenizer, facts)


def quieten_transformers() -> None:
    from transformers import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()


def _from_notes(material: Material) -> PieceReader:
    normalizer = normalizers.Lowercase()
    splitter = pre_tokenizers.Split(Regex(r"\w+|[^\w\s]"), "removed", invert=True)

    def pieces(text: str) -> list[str]:
        return [piece for piece, _ in splitter.pre_tokenize_str(normalizer.normalize_str(text))]

    vocabulary = [f"[{name}]" for name in MARKERS] + sorted(common_terms(material.corpus, pieces, 3))
    tokenizer = Tokenizer(models.WordLevel({piece: index for index, piece in enumerate(vocabulary)}, "[unk]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, splitter
    return PieceReader(tokenizer, {"markers": {name: index for index, name in enumerate(MARKERS)}, "revision": None})
