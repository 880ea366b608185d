"""Sentence vectors from a small BERT, in numpy. Importing torch would take longer than coding a note."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from icdlab.errors import IcdlabError
from icdlab.features.downloads import encoder_error
from icdlab.files.atomic import read_json
from icdlab.files.named import NamedFiles

FILES = ("config.json", "tokenizer.json", "model.safetensors")
MAX_TOKENS, TOKENS_AT_ONCE = 48, 1024


def fetch_encoder(name: str, files: NamedFiles, folder: Path) -> None:
    """From a folder of that name, or else from the Hugging Face hub."""
    from huggingface_hub import hf_hub_download

    given = files.require(name) if files.is_known(name) else None
    folder.mkdir(parents=True, exist_ok=True)
    try:
        for file in FILES:
            shutil.copyfile(given / file if given else hf_hub_download(name, file), folder / file)
    except Exception as error:  # the hub's client has errors of its own for a proxy and for a broken download
        advice = f"put its {', '.join(FILES)} in a folder and name that in the model's `encoder`"
        raise encoder_error(name, error, f"{advice}, or in ICDLAB_STARTER_ENCODER") from None
    if read_json(folder / FILES[0]).get("model_type") != "bert":
        raise IcdlabError(f"the encoder {name} is no BERT; take one such as all-MiniLM-L6-v2")


class SentenceEncoder:
    """The mean of the last layer's states, at unit length."""

    def __init__(self, folder: Path) -> None:
        config, self.tokenizer = read_json(folder / FILES[0]), Tokenizer.from_file(str(folder / FILES[1]))
        self.layers, self.heads, self.epsilon = (
            config[key] for key in ("num_hidden_layers", "num_attention_heads", "layer_norm_eps")
        )
        self.width = config["hidden_size"]
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MAX_TOKENS)
        self.weights = {
            name.removeprefix("bert."): own.astype(np.float32, copy=False)
            for name, own in load_file(folder / FILES[2]).items()
        }

    def encode(self, texts: Sequence[str], on_progress: Callable[[int], None] = lambda done: None) -> np.ndarray:
        """Texts go through in order of length, end to end, so that none is padded."""
        ids = [own.ids for own in self.tokenizer.encode_batch_fast(list(texts))]
        order = np.argsort(list(map(len, ids)), kind="stable")
        cuts = np.flatnonzero(np.diff(np.cumsum([len(ids[row]) for row in order]) // TOKENS_AT_ONCE)) + 1
        vectors, done = np.empty((len(texts), self.width), np.float32), 0
        for rows in np.split(order, cuts) if len(texts) else ():
            vectors[rows] = self._forward([ids[row] for row in rows])
            on_progress(done := done + len(rows))
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))

    def _forward(self, ids: list[list[int]]) -> np.ndarray:
        lengths, own = np.array(list(map(len, ids))), self.weights
        places = np.concatenate([np.arange(length) for length in lengths])
        states = (
            own["embeddings.word_embeddings.weight"][np.concatenate(ids)]
            + own["embeddings.position_embeddings.weight"][places]
        )
        states = self._norm(states + own["embeddings.token_type_embeddings.weight"][0], "embeddings")
        for layer in (f"encoder.layer.{number}" for number in range(self.layers)):
            projected = [self._linear(states, f"{layer}.attention.self.{part}") for part in ("query", "key", "value")]
            attended = self._linear(self._attend(*projected, lengths=lengths), f"{layer}.attention.output.dense")
            states = self._norm(states + attended, f"{layer}.attention.output")
            inner = _gelu(self._linear(states, f"{layer}.intermediate.dense"))
            states = self._norm(states + self._linear(inner, f"{layer}.output.dense"), f"{layer}.output")
        return np.asarray(np.add.reduceat(states, np.cumsum(lengths) - lengths))

    def _attend(self, *projected: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """The texts of one length at a time."""
        parts, start = [], 0
        for length, count in zip(*np.unique(lengths, return_counts=True), strict=True):
            shape, end = (count, length, self.heads, -1), start + length * count
            queries, keys, values = (own[start:end].reshape(shape).transpose(0, 2, 1, 3) for own in projected)
            scores = queries @ keys.transpose(0, 1, 3, 2) * queries.shape[-1] ** -0.5
            weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
            mixed = weights @ values / weights.sum(axis=-1, keepdims=True)
            parts.append(mixed.transpose(0, 2, 1, 3).reshape(-1, self.width))
            start = end
        return np.concatenate(parts)

    def _linear(self, states: np.ndarray, name: str) -> np.ndarray:
        return np.asarray(states @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"])

    def _norm(self, states: np.ndarray, name: str) -> np.ndarray:
        centred = states - states.mean(axis=1, keepdims=True)
        scaled = centred / np.sqrt((centred * centred).mean(axis=1, keepdims=True) + self.epsilon)
        return np.asarray(scaled * self.weights[f"{name}.LayerNorm.weight"] + self.weights[f"{name}.LayerNorm.bias"])


def _gelu(values: np.ndarray) -> np.ndarray:
    """Hendrycks and Gimpel's approximation, which numpy computes several times as fast."""
    inner = values * values
    inner *= 0.0356774
    inner += 0.7978846
    inner *= values
    np.tanh(inner, out=inner)
    inner += 1
    inner *= values
    inner *= 0.5
    return inner
