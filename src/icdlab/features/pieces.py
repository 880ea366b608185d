"""A transformer's tokens: a published encoder's own, or whole words for one trained from scratch."""

from collections.abc import Mapping, Sequence
from itertools import batched, chain
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers

from icdlab.errors import IcdlabError
from icdlab.features.downloads import encoder_error
from icdlab.features.spec import FeatureInputs, FeatureSpec
from icdlab.features.tokens import Tokens
from icdlab.features.words import common_terms
from icdlab.files.hashing import versions
from icdlab.files.records import Record

SCRATCH, PRETRAINED = "scratch", "pretrained"
ENCODER_RECORD = "encoder.json"
MARKERS = ("pad", "cls", "sep", "mask", "unk")
# Of an encoder that is trained from scratch
NORMALIZER = normalizers.Lowercase()
SPLITTER = pre_tokenizers.Split(Regex(r"\w+|[^\w\s]"), "removed", invert=True)


class EncoderRecord(Record):
    markers: dict[str, int | None]  # the id of each of MARKERS
    revision: str | None = None
    config: dict[str, Any] = {}  # of a published encoder


class PieceReader:
    def __init__(self, tokenizer: Tokenizer, encoder: EncoderRecord) -> None:
        tokenizer.no_truncation()
        tokenizer.no_padding()
        tokenizer.encode_special_tokens = True  # "[SEP]" in a note is text
        self.tokenizer, self.encoder = tokenizer, encoder

    @property
    def size(self) -> int:
        return int(self.tokenizer.get_vocab_size())

    @property
    def mask_id(self) -> int:
        return self.marker("mask")

    def marker(self, name: str) -> int:
        if (marker := self.encoder.markers[name]) is None:
            raise IcdlabError(f"this encoder's tokenizer has no {name} token, which the model needs")
        return marker

    def ids(self, texts: Sequence[str]) -> list[np.ndarray]:
        encodings = self.tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        return [np.array(encoding.ids, np.int32) for encoding in encodings]

    def offsets(self, text: str) -> np.ndarray:
        return np.array(self.tokenizer.encode(text, add_special_tokens=False).offsets, int).reshape(-1, 2)

    def save(self, folder: Path) -> None:
        self.tokenizer.save(str(folder / "tokenizer.json"))
        self.encoder.write(folder / ENCODER_RECORD)

    @classmethod
    def load(cls, folder: Path) -> PieceReader:
        return cls(Tokenizer.from_file(str(folder / "tokenizer.json")), EncoderRecord.read(folder / ENCODER_RECORD))


class PieceSpec(FeatureSpec):
    name: str  # on the Hugging Face hub, or a folder, or `scratch`
    revision: str | None = None

    def also_reads(self, inputs: FeatureInputs) -> Any:
        return [versions("tokenizers"), inputs.files.hash(self.name) if self._is_folder(inputs) else None]

    def build(self, inputs: FeatureInputs, needed: Mapping[str, Path], out: Path) -> None:
        if self.name == SCRATCH:
            reader = _from_notes(inputs)
        else:
            source = inputs.files.require(self.name) if self._is_folder(inputs) else self.name
            reader = self._published(source, out / PRETRAINED)
        reader.save(out)
        batches = batched(inputs.corpus.texts(), 256)  # the tokenizer spreads each over all cores
        Tokens.write(chain.from_iterable(map(reader.ids, batches)), out)

    def _is_folder(self, inputs: FeatureInputs) -> bool:
        return self.name != SCRATCH and inputs.files.is_known(self.name)

    def _published(self, source: Path | str, weights: Path) -> PieceReader:
        """The weights are kept too, so that no trial needs the network or the user's folder."""
        from transformers import AutoConfig, AutoModel, AutoTokenizer
        from transformers.utils import cached_file

        quieten_transformers()
        try:
            folder = Path(cached_file(str(source), "config.json", revision=self.revision) or "").parent
            revision = self.revision if isinstance(source, Path) else folder.name  # the cache names it by its commit
            config = AutoConfig.from_pretrained(source, revision=revision, trust_remote_code=False)
            tokenizer = AutoTokenizer.from_pretrained(source, revision=revision, trust_remote_code=False)
            encoder, loading = AutoModel.from_pretrained(
                source, revision=revision, trust_remote_code=False, output_loading_info=True
            )
        except Exception as error:  # the hub's client has errors of its own for a proxy and for a broken download
            raise encoder_error(self.name, error, "download it elsewhere and give its folder as encoder.name") from None
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise IcdlabError(f"the encoder {self.name} has no tokenizer files, such as tokenizer.json; add them")
        if missing := sorted(name for name in loading["missing_keys"] if "pooler" not in name):
            raise IcdlabError(
                f"the encoder {self.name} lacks {len(missing):,} of its architecture's weights, such as {missing[0]}, "
                "which would stay random. Save it again with save_pretrained"
            )
        encoder.pooler = None  # unused, and often random
        encoder.save_pretrained(weights)
        markers = {name: getattr(tokenizer, f"{name}_token_id") for name in MARKERS}
        own = config.to_diff_dict() | {"model_type": config.model_type}
        return PieceReader(tokenizer.backend_tokenizer, EncoderRecord(markers=markers, revision=revision, config=own))


def quieten_transformers() -> None:
    from transformers import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()


def _pieces(text: str) -> list[str]:
    return [piece for piece, _ in SPLITTER.pre_tokenize_str(NORMALIZER.normalize_str(text))]


def _from_notes(inputs: FeatureInputs) -> PieceReader:
    vocabulary = [f"[{name}]" for name in MARKERS] + sorted(common_terms(inputs.corpus, _pieces, 3, inputs.cores))
    tokenizer = Tokenizer(models.WordLevel({piece: index for index, piece in enumerate(vocabulary)}, "[unk]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = NORMALIZER, SPLITTER
    return PieceReader(tokenizer, EncoderRecord(markers={name: index for index, name in enumerate(MARKERS)}))
