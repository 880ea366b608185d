import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from icdlab.errors import IcdlabError
from icdlab.evaluation.metrics import Scorer
from icdlab.training.batching import packed_passes, passes
from icdlab.training.session import Session
from icdlab.training.trainer import Trainer

BRIEF = {"training": {"epochs": 2, "batch_size": 48}, "max_tokens": 64}


class Killed(Exception):
    pass


@pytest.mark.parametrize(("name", "steps"), [("caml", 3), ("caml", 6), ("multirescnn+ksi", 15), ("gki-icd", 8)])
def test_a_resumed_run_equals_an_unbroken_one(name, steps, bench, tmp_path, monkeypatch):
    unbroken, step, taken = bench.fit(name, BRIEF), Trainer.step, []
    session = Session(checkpoint=tmp_path / "checkpoint.pt", checkpoint_seconds=0)

    def dying_once(self, rows):
        taken.append(rows)
        if len(taken) == steps + 1:
            raise Killed
        return step(self, rows)

    monkeypatch.setattr(Trainer, "step", dying_once)
    with pytest.raises(Killed):
        bench.fit(name, BRIEF, session)
    resumed = bench.fit(name, BRIEF, session)
    assert len(taken) == 1 + len(unbroken.curve) * -(-len(bench.corpus.rows("train")) // 48)
    assert resumed.curve == unbroken.curve
    assert np.array_equal(resumed.predict(bench.texts).matrix, unbroken.predict(bench.texts).matrix)


def test_accumulation_and_running_out_of_memory_change_no_result(bench, monkeypatch):
    def fit(tokens):
        changes = {"dropout": 0, "training": {"epochs": 1, "pass_tokens": tokens}}
        return bench.fit("caml", changes).predict(bench.texts).matrix

    whole, accumulate = fit(10_000), Trainer._accumulate
    np.testing.assert_allclose(fit(200), whole, atol=1e-3)

    def short_of_memory(self, rows):
        losses = accumulate(self, rows)
        if self.budget > 400:
            raise torch.OutOfMemoryError
        return losses

    monkeypatch.setattr(Trainer, "_accumulate", short_of_memory)
    np.testing.assert_allclose(fit(10_000), whole, atol=1e-3)


def test_training_stops_early_and_keeps_the_best_epoch(bench):
    model = bench.fit(
        "caml", {"training": {"epochs": 40, "patience": 2, "schedule": "plateau", "warmup": 0, "lr": 0.05}}
    )
    history, val = [point["val_map"] for point in model.curve], bench.corpus.rows("val")
    assert len(history) == np.argmax(history) + 3 < 40
    scores = model.predict(list(bench.corpus.texts(val))).matrix
    assert Scorer(bench.corpus.targets[val].toarray(), scores).point()["map"] == pytest.approx(max(history))


def test_a_linear_schedule_warms_up_and_runs_down(bench, monkeypatch):
    rates, step = [], Trainer.step

    def recording(self, rows):
        losses = step(self, rows)
        rates.append([group["lr"] for group in self.optimizer.param_groups])
        return losses

    monkeypatch.setattr(Trainer, "step", recording)
    bench.fit("caml", {"training": {"epochs": 6, "batch_size": 9999, "warmup": 2, "lr": 0.01, "head_lr": 0.1}})
    np.testing.assert_allclose(rates, np.outer([0.5, 1, 1, 0.75, 0.5, 0.25], [0.01, 0.1]))


def test_a_loss_that_is_not_finite_stops_training(bench):
    with pytest.raises(IcdlabError, match="diverged in epoch 1"):
        bench.fit("dcan", {"training": {"lr": 1e30, "warmup": 0}})


@given(st.lists(st.integers(0, 3000), max_size=40), st.integers(1, 5000))
def test_passes_hold_each_note_once_within_the_budget(lengths, budget):
    groups = list(passes(np.array(lengths, int), budget))
    assert sorted(index for group in groups for index in group) == list(range(len(lengths)))
    assert all(len(group) == 1 or len(group) * max(lengths[i] for i in group) <= budget for group in groups)


@given(st.lists(st.integers(0, 3000), max_size=40), st.integers(1, 5000))
def test_packed_passes_do_too_and_pad_the_head_within_twice_the_budget(lengths, budget):
    groups = [np.array(lengths, int)[group] for group in packed_passes(np.array(lengths, int), budget)]
    assert sorted(length for group in groups for length in group) == sorted(lengths)
    assert all(len(own) == 1 or (own.sum() <= budget and len(own) * own.max() <= 2 * budget) for own in groups)


def test_batch_statistics_are_those_of_the_batch_whatever_the_passes(bench):
    def fit(tokens):
        model = bench.fit("multirescnn", {"training": {"epochs": 1, "pass_tokens": tokens}})
        model.pass_tokens = None  # the passes of prediction move the last digit
        return model.predict(bench.texts).matrix

    assert np.array_equal(fit(200), fit(100_000))


@pytest.mark.parametrize(
    ("training", "expected"),
    [
        ({"epochs": 2}, True),
        ({"epochs": 2, "select_by": "last"}, True),
        ({"epochs": 60, "patience": 2, "lr": 0.05}, False),
    ],
)
def test_a_model_whose_epochs_run_out_while_it_gains_is_still_improving(training, expected, bench):
    assert bench.fit("caml", {"training": training | {"schedule": "constant", "warmup": 0}}).still_improving == expected
