"""Any Hugging Face encoder, over a whole note or in chunks."""

import re
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field, field_validator
from torch import Tensor, nn

from icdlab.errors import IcdlabError
from icdlab.features.pieces import PRETRAINED, SCRATCH, PieceReader, PieceSpec, quieten_transformers
from icdlab.features.spec import FeatureSpec
from icdlab.models.base import TrainingData
from icdlab.models.neural import Blueprint, NeuralRecipe
from icdlab.models.parts import bert, compiling, modernbert
from icdlab.models.parts.attribution import Encoder
from icdlab.models.parts.heads import Encoded
from icdlab.models.parts.packing import Chunks, Packing
from icdlab.settings import Settings
from icdlab.training.batching import Batch
from icdlab.training.device import to_device

SMALL = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
NO_DROPOUT = {"attention_probs_dropout_prob": 0.0, "hidden_dropout_prob": 0.0}
SCRATCH_CONFIGS: dict[str, dict[str, Any]] = {
    "modernbert": SMALL | {"max_position_embeddings": 8192, "local_attention": 16, "global_attn_every_n_layers": 2},
    "roberta": SMALL | NO_DROPOUT | {"max_position_embeddings": 514},
    "longformer": SMALL | NO_DROPOUT | {"max_position_embeddings": 4098, "attention_window": 16},
}
PACKED = {"modernbert": modernbert.encode} | dict.fromkeys(("bert", "roberta", "xlm-roberta"), bert.encode)
LARGE_WIDTH = 512
NAMES_CODE = re.compile("auto_map|_implementation")  # keys by which a configuration could ask for outside code
OFFSET_POSITIONS = {"roberta", "xlm-roberta", "camembert", "longformer", "mpnet"}  # they count from 2


class EncoderSettings(Settings):
    name: str  # on the hub, or a folder, or `scratch:ARCHITECTURE` for a small one with random weights
    revision: str | None = None
    config: dict[str, Any] = {}  # laid over the encoder's own configuration
    chunk: int | None = Field(None, ge=8)  # the encoder's whole context unless given
    chunk_markers: bool = True  # each chunk has start and end tokens of its own
    attention_dropout: float | None = Field(None, ge=0, lt=1)  # the encoder's own unless given
    checkpointing: bool = False  # recompute activations to save memory

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        if name.partition(":")[0] == SCRATCH and name.partition(":")[2] not in SCRATCH_CONFIGS:
            raise ValueError(f"choose from {', '.join(f'{SCRATCH}:{kind}' for kind in SCRATCH_CONFIGS)}")
        return name

    @property
    def scratch(self) -> str | None:
        return self.name.partition(":")[2] if self.name.startswith(f"{SCRATCH}:") else None


CHUNKED_ROBERTA = EncoderSettings(name="allenai/biomed_roberta_base", chunk=128, chunk_markers=False)


class TransformerRecipe(NeuralRecipe):
    encoder: EncoderSettings

    def effort(self) -> float:
        return super().effort() * (2 if self.encoder.scratch else 100)

    def features(self) -> dict[str, FeatureSpec]:
        name = SCRATCH if self.encoder.scratch else self.encoder.name
        return {"tokens": PieceSpec(name=name, revision=self.encoder.revision)} | self.start_features()

    def reader(self, folder: Path) -> PieceReader:
        return PieceReader.load(folder)


class TransformerEncoder(Encoder):
    """Lays notes out in chunks, encodes those that hold anything, and joins their states again.

    A `prompt` follows the start token of every chunk. The summary is the mean of the chunks' first states.
    """

    def __init__(self, recipe: TransformerRecipe, blueprint: Blueprint, prompt: Sequence[int] = ()) -> None:
        super().__init__()
        self.settings, self.reader = recipe.encoder, blueprint.reader
        self.backbone = _backbone(self.settings, self.reader)
        config = self.backbone.config
        self.width, self.is_large = config.hidden_size, config.hidden_size >= LARGE_WIDTH
        self.packs = config.model_type in PACKED
        context = getattr(config, "max_position_embeddings", 512) - 2 * (config.model_type in OFFSET_POSITIONS)
        self.chunk = min(self.settings.chunk or context, context, recipe.max_tokens)
        self.opening = [self.reader.marker("cls"), *prompt]
        self.global_places = [0]  # where Longformer attends to everything
        self.limit = recipe.max_tokens - len(self.opening) - 1
        self.room = self.chunk - len(self.opening) - 1  # for a note's tokens in a chunk with markers

    @cached_property
    def kernel(self) -> str:  # type: ignore[override]
        if not self.packs:
            return f", with {self.backbone.config._attn_implementation} attention"
        device = self.backbone.device
        is_slowed = self.is_large and device.type == "cuda" and not compiling.can_compile(device)
        return ", with packed attention" + ", and could not be compiled" * is_slowed

    def initialise(self, data: TrainingData) -> None:
        if not self.settings.scratch:
            self.backbone = _backbone(self.settings, self.reader, data.features["tokens"] / PRETRAINED)
        if self.settings.checkpointing:
            self.backbone.activation_checkpointing_enable({"use_reentrant": False})

    def embedding_module(self) -> nn.Module:
        return self.backbone.get_input_embeddings()

    def places(self, tokens: int) -> Tensor:
        index = torch.arange(tokens)
        if self.settings.chunk_markers:
            index = index // self.room * self.chunk + index % self.room
        return index + len(self.opening)

    def forward(self, batch: Batch) -> Encoded:
        states, mask = self.chunk_states(batch)
        used = mask[:, :, :1]
        summary = (states[:, :, 0] * used).sum(dim=1) / used.sum(dim=1)
        return Encoded(states.flatten(1, 2), mask.flatten(1), summary)

    def chunk_states(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """States B x chunks x W x d, and their mask B x chunks x W."""
        chunks = Chunks.of(batch, self.opening, self.reader.marker("sep"), self.chunk, self.settings.chunk_markers)
        encode = PACKED.get(self.backbone.config.model_type, self._encode_padded)
        return chunks.by_note(encode(self.backbone, chunks.ids, chunks.packing))

    @torch.no_grad()
    def describe(self, texts: Sequence[str], tokens: int = 30) -> Tensor:
        """A vector per short text: the element-wise maximum of its states."""
        self.eval()
        notes, vectors = [ids[:tokens] for ids in self.reader.ids(texts)], []
        for start in range(0, len(notes), 256):
            encoded = self(Batch.of(notes[start : start + 256], self.backbone.device))
            vectors.append(encoded.states.masked_fill(~encoded.mask[..., None], -torch.inf).amax(dim=1))
        return torch.cat(vectors)

    def _encode_padded(self, backbone: Any, ids: Tensor, packing: Packing) -> Tensor:
        """Any other architecture, through Hugging Face's own forward pass."""
        ids = packing.pad(ids).masked_fill(~packing.mask, self.reader.marker("pad"))
        inputs = {"attention_mask": packing.mask.long()}
        if backbone.config.model_type == "longformer":
            places = to_device(np.array(self.global_places), ids.device)
            inputs["global_attention_mask"] = torch.zeros_like(ids).index_fill(1, places, 1)
        return packing.pack(backbone(input_ids=ids, **inputs).last_hidden_state)


def _backbone(settings: EncoderSettings, reader: PieceReader, pretrained: Path | None = None) -> Any:
    from transformers import AutoConfig, AutoModel
    from transformers.initialization import no_init_weights

    quieten_transformers()
    if settings.scratch:
        ends = {"pad": "pad", "cls": "cls", "sep": "sep", "bos": "cls", "eos": "sep"}
        own: dict[str, Any] = {f"{name}_token_id": reader.marker(marker) for name, marker in ends.items()}
        own |= SCRATCH_CONFIGS[settings.scratch] | {"model_type": settings.scratch, "vocab_size": reader.size}
    else:
        own = reader.encoder.config
    known = AutoConfig.for_model(**own)
    if unknown := [key for key in settings.config if key not in own and not hasattr(known, key)]:
        raise IcdlabError(f"encoder.config: {settings.name} has no setting '{unknown[0]}'")
    config = AutoConfig.for_model(**{k: v for k, v in (own | settings.config).items() if not NAMES_CODE.search(k)})
    for name in ("attention_dropout", "attention_probs_dropout_prob") if settings.attention_dropout is not None else ():
        if hasattr(config, name):
            setattr(config, name, settings.attention_dropout)
    options: dict[str, Any] = {"dtype": torch.float32, "trust_remote_code": False}
    if pretrained:
        backbone = AutoModel.from_pretrained(pretrained, config=config, **options)
    else:
        with nullcontext() if settings.scratch else no_init_weights():
            backbone = AutoModel.from_config(config, **options)
    if hasattr(backbone, "pooler"):
        backbone.pooler = None
    return backbone
