"""Fitting, running and saving a network: the part that all neural models share."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar, cast

import numpy as np
import torch
from pydantic import Field
from safetensors.torch import load_file, save_file

from icdlab.concepts.mentions import Mention, MentionFinder
from icdlab.errors import IcdlabError
from icdlab.evaluation.scores import Scores
from icdlab.features.tokens import Reader, Tokens
from icdlab.files.records import Record
from icdlab.models.base import Attribution, Examination, Model, TrainingData, covered
from icdlab.models.parts.attribution import THROUGH_THE_ENCODER, ExplainedNetwork, Weigher
from icdlab.models.parts.transfer import Axis, transfer
from icdlab.models.starting import Continuable
from icdlab.training.batching import Batch, Examples
from icdlab.training.device import best_device, guard_recurrent_layers, kernel_choice, uses_bf16
from icdlab.training.dropout import quicken_dropout
from icdlab.training.memory import training_memory
from icdlab.training.network import as_probabilities, in_passes, probabilities
from icdlab.training.session import Session
from icdlab.training.settings import TrainingSettings
from icdlab.training.trainer import Trainer

PROBE = "Known hypertension, on 5 mg daily. Fiebre y tos."  # by which two tokenizers are compared
NETWORK_RECORD = "network.json"


class NetworkRecord(Record):
    """What the training data decides of a network's layout."""

    labels: list[str]
    titles: dict[str, str] = {}
    concepts: list[str] = []
    rules: str | None = None  # by which the concepts' assertions are read
    shared_words: int = 0  # of notes and articles


@dataclass(frozen=True)
class Blueprint:
    """All that it takes, besides settings, to lay out a network whose weights are still to come."""

    reader: Any
    record: NetworkRecord

    @property
    def labels(self) -> list[str]:
        return self.record.labels

    @property
    def descriptions(self) -> list[str]:
        return [self.record.titles[code] or code for code in self.labels]


class NeuralRecipe(Continuable):
    uses_gpu: ClassVar[bool] = True
    uses_spans: ClassVar[bool] = True  # to choose among its evidence methods

    max_tokens: int = Field(4000, ge=8)
    training: TrainingSettings = TrainingSettings()

    @abstractmethod
    def network(self, blueprint: Blueprint) -> ExplainedNetwork: ...

    @abstractmethod
    def reader(self, folder: Path) -> Reader: ...

    def effort(self) -> float:
        return self.training.epochs

    def network_record(self, data: TrainingData) -> NetworkRecord:
        record = NetworkRecord(labels=data.corpus.labels, titles=data.corpus.record.titles)
        if self.uses_concepts:
            return record.replace(concepts=data.concepts.names, rules=data.concepts.rule_set)
        return record

    def untrained(
        self, data: TrainingData, seed: int, device: torch.device | None = None
    ) -> tuple[NeuralModel, Examples]:
        torch.manual_seed(seed)
        earlier, reader = cast(NeuralModel | None, self.earlier_model(data)), self.reader(data.features["tokens"])
        reader = self.reader_after(earlier.reader, reader) if earlier else reader
        model = NeuralModel(self, Blueprint(reader, self.network_record(data)))
        corpus, network = data.corpus, model.network
        # Inner modules first: a head may start from what its encoder makes of a text.
        for module in reversed(list(network.modules())):
            if hasattr(module, "initialise"):
                module.initialise(data)  # type: ignore[operator]
        quicken_dropout(network)
        train, bias = corpus.rows("train"), network.output_bias()
        if self.training.start_at_prevalence and bias is not None:
            prevalence = torch.tensor((corpus.targets[train].sum(axis=0) + 0.5) / (len(train) + 1))
            bias.data.copy_(torch.logit(prevalence if bias.shape == prevalence.shape else prevalence.mean()))
        if earlier:
            self._take_over(earlier, model)
        concepts = data.concepts.affirmed if self.uses_concepts else None
        tokens = Tokens(data.features["tokens"])
        network.to(device or best_device())
        return model, Examples(tokens, network.limit, corpus.targets, concepts, train, corpus.rows("val"))

    def reader_after(self, earlier: Any, own: Any) -> Reader:
        """For a model that goes on from one with the `earlier` reader. It keeps the ids of `own`."""
        if not np.array_equal(*(reader.ids([PROBE])[0] for reader in (earlier, own))):
            raise IcdlabError("start_from: that model has another tokenizer; give this one the same pretrained encoder")
        return own

    def weights_for(self, earlier: NeuralModel, reader: Any) -> dict[str, torch.Tensor]:
        """An earlier model's, for the ids of this reader."""
        return earlier.network.state_dict()

    def _take_over(self, earlier: NeuralModel, model: NeuralModel) -> None:
        before, now = earlier.blueprint.record, model.blueprint.record

        def layout(record: NetworkRecord) -> dict[str, torch.Tensor]:
            return self.network(Blueprint(model.reader, record)).state_dict()

        longer = now.replace(labels=[*now.labels, now.labels[0]])
        axes = [Axis(before.labels, now.labels, layout(longer))]
        if now.concepts:
            axes.append(Axis(before.concepts, now.concepts, layout(now.replace(concepts=[*now.concepts, "another"]))))
        transfer(self.weights_for(earlier, model.reader), model.network.state_dict(), axes)

    def gpu_memory(self, data: TrainingData) -> float:
        model, examples = self.untrained(data, 0, torch.device("cpu"))
        return training_memory(model.network, examples, self.training)

    def fit(self, data: TrainingData, session: Session) -> NeuralModel:
        model, examples = self.untrained(data, session.seed)
        trainer = Trainer(model.network, examples, self.training, session)
        model.curve = trainer.run()
        model.still_improving = trainer.progress.still_improving
        return model

    def load(self, folder: Path) -> NeuralModel:
        model = NeuralModel(self, Blueprint(self.reader(folder), NetworkRecord.read(folder / NETWORK_RECORD)))
        model.network.load_state_dict(load_file(folder / "weights.safetensors"))
        model.network.to(best_device())
        return model


class NeuralModel(Model):
    def __init__(self, recipe: NeuralRecipe, blueprint: Blueprint) -> None:
        self.blueprint, self.reader, self.labels = blueprint, blueprint.reader, blueprint.labels
        self.network = recipe.network(blueprint)
        guard_recurrent_layers(self.network)
        self.methods = self.network.methods
        self.trains_in_bf16 = uses_bf16(recipe.training.precision, best_device())
        self.bf16 = self.trains_in_bf16 and self.network.encoder.is_large
        self.deterministic, self.pass_tokens = recipe.training.deterministic, recipe.training.pass_tokens
        self._offsets = lru_cache(1)(self.reader.offsets)

    @cached_property
    def computation(self) -> str:  # type: ignore[override]
        names = ["bf16" if reduced else "fp32" for reduced in (self.trains_in_bf16, self.bf16)]
        return "trained in {}, predicts in {}".format(*names) + self.network.encoder.kernel

    @property
    def budget(self) -> int:
        """In bf16 a note's batch shows in its scores, so on a CPU it goes alone. That would leave a GPU idle."""
        return 1 if self.bf16 and self.network.device.type == "cpu" else self.pass_tokens or 0

    def tokens(self, texts: Sequence[str]) -> list[np.ndarray]:
        return [ids[: self.network.limit] for ids in self.reader.ids(texts)]

    def predict(self, texts: Sequence[str]) -> Scores:
        return self.predict_tokens(self.tokens(texts))

    def predict_masked(self, text: str, masks: Sequence[np.ndarray]) -> Scores:
        [ids], notes = self.tokens([text]), []
        starts, ends = self._offsets(text)[: len(ids)].T
        for spans in masks:
            hidden = np.cumsum([0, *covered(spans, len(text))])
            notes.append(np.where(hidden[ends] > hidden[starts], self.reader.mask_id, ids))
        return self.predict_tokens(notes)

    def predict_tokens(self, notes: Sequence[np.ndarray]) -> Scores:
        with self._precision():
            return Scores(self.labels, probabilities(self.network, notes, len(self.labels), self.budget))

    @contextmanager
    def _precision(self) -> Iterator[None]:
        device = self.network.device
        with kernel_choice(device, self.deterministic), torch.autocast(device.type, torch.bfloat16, enabled=self.bf16):
            yield

    def inner(self, texts: Sequence[str], names: Sequence[str]) -> list[torch.Tensor]:
        """Some of the network's inner values, each as notes x width."""

        def read(batch: Batch) -> list[torch.Tensor]:
            with torch.no_grad(), self._precision():
                inner = self.network(batch).inner
            return [inner[name].float() for name in names]

        found = in_passes(self.network, self.tokens(texts), len(self.labels), self.budget, read)
        groups, values = zip(*found, strict=True)
        order = np.argsort(np.concatenate(groups))
        return [torch.cat(parts)[order] for parts in zip(*values, strict=True)]

    def attribute(self, text: str, codes: Sequence[str], method: str) -> list[Attribution]:
        return next(self.examine([text], method)).attribute(codes) if codes else []

    def examine(self, texts: Sequence[str], method: str) -> Iterator[Examination]:
        def explain(batch: Batch) -> tuple[torch.Tensor, Weigher]:
            with self._precision():
                return self.network.explain(batch, method)

        budget = 1 if method in THROUGH_THE_ENCODER else self.budget
        for group, (logits, weigh) in in_passes(self.network, self.tokens(texts), len(self.labels), budget, explain):
            attribute = self._attribute_to_concepts if method == "concepts" else self._attribute_to_tokens
            for note, (place, row) in enumerate(zip(group.tolist(), as_probabilities(logits), strict=True)):
                yield Examination(place, self.labels, row, partial(attribute, texts[place], weigh, note))

    def characters_read(self, text: str) -> int:
        offsets = self._offsets(text)
        return len(text) if len(offsets) <= self.network.limit else int(offsets[self.network.limit - 1, 1])

    def mentions(self, text: str) -> list[Mention]:
        return self._finder.find(text) if self.blueprint.record.concepts else []

    def concept_scores(self, texts: Sequence[str], wanted: Sequence[str]) -> Scores | None:
        if not self.blueprint.record.concepts:
            return None
        [logits] = self.inner(texts, ["concept_logits"])
        return Scores(list(wanted), Scores(self._finder.terms, logits.sigmoid().cpu().numpy()).over(wanted))

    @torch.no_grad()
    def sensitivities(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        if not self.blueprint.record.concepts:
            return {}
        inputs = zip(*(values.split(8) for values in self.inner(texts, ["summary", "head_input"])), strict=True)
        norms = [[gradient.norm(dim=-1) for gradient in self.network.gradients(*pair)] for pair in inputs]
        at_head, at_summary = (torch.cat(parts).cpu().numpy() for parts in zip(*norms, strict=True))
        return {"head": at_head, "encoder": at_summary}

    def save(self, folder: Path) -> None:
        self.reader.save(folder)
        self.blueprint.record.write(folder / NETWORK_RECORD)
        weights = {name: tensor.detach().cpu().contiguous() for name, tensor in self.network.state_dict().items()}
        save_file(weights, folder / "weights.safetensors")

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {code: column for column, code in enumerate(self.labels)}

    @cached_property
    def _finder(self) -> MentionFinder:
        return MentionFinder(self.blueprint.record.concepts, str(self.blueprint.record.rules))

    def _weights(self, weigh: Weigher, note: int, codes: Sequence[str]) -> np.ndarray:
        return weigh(note, [self._columns[code] for code in codes]).detach().float().cpu().numpy()

    def _attribute_to_tokens(self, text: str, weigh: Weigher, note: int, codes: Sequence[str]) -> list[Attribution]:
        spans = self._offsets(text)[: self.network.limit]
        places = self.network.encoder.places(len(spans)).numpy()
        return [Attribution(spans, row[places]) for row in self._weights(weigh, note, codes)]

    def _attribute_to_concepts(self, text: str, weigh: Weigher, note: int, codes: Sequence[str]) -> list[Attribution]:
        terms = self._weights(weigh, note, codes)
        read = self.characters_read(text)
        found = [m for m in self.mentions(text) if m.assertion == "affirmed" and m.end <= read]
        spans = np.array([(m.start, m.end) for m in found], int).reshape(-1, 2)
        names = [mention.concept for mention in found]
        return [Attribution(spans, row[[self._finder.terms.index(name) for name in names]], names) for row in terms]
