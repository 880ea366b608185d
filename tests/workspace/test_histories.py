"""Random histories of a study that two colleagues share.

After every step, `predict` uses the model that the checked-out results describe, no patient has moved, and no
trial has been trained twice. `ICDLAB_HISTORIES=20 pytest tests/workspace/test_histories.py` tries more of them.
"""

import os
from collections import Counter
from random import Random

import numpy as np
import pyarrow.parquet as pq
import pytest
from safetensors.numpy import load_file
from studies import MINE, invented_rows, write_notes

from icdlab import Coder

SETTINGS = {
    "models.tfidf.max_terms": [40, 80, 160],
    "models.mine.noise": [0.05, 0.5],
    "cohort.labels.top": [2, 3, 4],
    "cohort.score_all_codes": [True, False],
    "evaluation.metric": ["map", "micro_f1_tuned"],
}
STEPS = ("edit_data", "add_notes", "remove_notes", "change_a_setting", "add_a_seed", "experiment", "apply")
STEPS += ("promote", "commit", "go_back", "pull")


class History:
    def __init__(self, lab, random):
        self.lab, self.random, self.notes = lab, random, lab.folder / "notes.csv"
        self.rows, self.next_note = invented_rows(130), 130
        settings = {"models.mine": {"recipe": "mine.py:Mine", "noise": 0.05}, "models.tfidf.max_terms": 80}
        settings |= {"sweep.run": ["tfidf", "mine"], "sweep.keep_weights": "all"}
        settings["cohort.splits.method"] = random.choice(["patients", "stratified-patients"])
        self.study = lab.new([write_notes(self.notes, self.rows)], settings)
        (self.study / "mine.py").write_text(MINE)
        self.study.dvc("repro")
        self.commits, self.experiments, self.colleague, self.splits = [], [], None, {}
        self.commit()

    def edit_data(self):
        for place in self.random.sample(range(len(self.rows)), 30):
            self.rows[place] = (*self.rows[place][:3], self.random.choice(self.rows)[3])
        self.run_on_new_data()

    def add_notes(self):
        self.rows += invented_rows(count := self.random.randint(1, 20), self.next_note)
        self.next_note += count
        self.run_on_new_data()

    def remove_notes(self):
        self.rows = self.random.sample(self.rows, len(self.rows) - 4)
        self.run_on_new_data()

    def run_on_new_data(self):
        write_notes(self.notes, self.rows)
        self.repro(self.study)

    def change_a_setting(self):
        self.study.set(dict([self.a_setting()]))
        self.repro(self.study)

    def add_a_seed(self, study=None):
        study = study or self.study
        study.set({"sweep.seeds": len({trial["seed"] for trial in study.read("results/trials/index.json")}) + 1})
        self.repro(study)

    def experiment(self):
        before, (setting, value) = self.study.predict(), self.a_setting()
        self.experiments.append(f"try-{len(self.experiments)}")
        self.study.dvc(f"exp run --temp --force --name {self.experiments[-1]} -S {setting}={value}")
        assert self.study.predict() == before

    def apply(self):
        if not self.experiments:
            self.experiment()
        self.study.dvc("exp apply", self.random.choice(self.experiments))

    def promote(self):
        ref = self.random.choice(["tfidf", "mine", *map(str, self.study.versions())])
        chosen = self.study.predict(ref)
        self.study.icdlab("promote", ref, "--force")
        assert self.study.predict() == chosen

    def commit(self):
        self.repro(self.study)
        self.study.dvc("push")
        self.commits.append(self.study.commit())

    def go_back(self):
        """The raw file stays as it is, as it would."""
        self.study.git("checkout", "--force", "-B", f"from-{len(self.commits)}", self.random.choice(self.commits))
        self.study.dvc("checkout --force")

    def pull(self):
        """A colleague without the raw file takes the study as it is, adds a seed, and hands it back."""
        self.commit()
        self.notes.rename(self.notes.with_suffix(".away"))
        self.colleague = self.colleague or self.lab.clone(self.study)
        self.take(self.colleague, self.study)
        self.add_a_seed(self.colleague)
        self.check(self.colleague)
        self.colleague.dvc("push")
        self.colleague.commit()
        self.notes.with_suffix(".away").rename(self.notes)
        self.take(self.study, self.colleague)

    def take(self, study, other):
        study.git("fetch", other.root, "HEAD")
        study.git("reset", "--hard", "FETCH_HEAD")
        study.dvc("pull --force")
        assert study.predict() == other.predict()

    def a_setting(self):
        setting = self.random.choice(list(SETTINGS))
        return setting, self.random.choice(SETTINGS[setting])

    def repro(self, study):
        """It trains what `icdlab status` said that it would."""
        status, _ = study.icdlab("status"), self.lab.trained()
        study.dvc("repro")
        trained = self.lab.trained()
        assert (f"will train {len(trained)} of" if trained else "will train nothing") in status
        assert all(name in status for name in trained)

    def check(self, study):
        trials, evaluation = study.read("results/trials/index.json"), study.read("results/evaluation.json")
        best = {variant: best_seed(study, trials, variant, evaluation["metric"]) for variant in ("tfidf", "mine")}
        for variant, trial in best.items():
            assert_predicts_as_evaluated(study, variant, trial)
        decisions = study.read("champion.json") if (study / "champion.json").exists() else []
        champion = decisions[-1]["key"] if decisions else best[evaluation["best_on_validation"]]["key"]
        assert study.predict()["model"].endswith(f"@{champion[:12]}") and study.aliased() == champion
        for patient, split in study.splits().items():
            assert self.splits.setdefault(patient, split) == split
        assert max(Counter(self.lab.runner.keys).values()) == 1


def best_seed(study, trials, variant, metric):
    def score(trial):
        return study.read(f"results/trials/{variant}/seed-{trial['seed']}/trial.json")["validation"][metric]

    return max((trial for trial in trials if trial["variant"] == variant), key=score)


def assert_predicts_as_evaluated(study, variant, trial):
    notes = pq.read_table(study / "data/cohort/notes.parquet").to_pylist()
    coder = Coder.load(variant, study.root)
    ours = coder.model.predict([note["text"] for note in notes if note["split"] == "test"]).matrix
    evaluated = load_file(study / f"results/trials/{variant}/seed-{trial['seed']}/test.safetensors")
    np.testing.assert_allclose(ours, evaluated["probabilities"], atol=1e-6)
    assert coder.name == f"{variant}@{trial['key'][:12]}"


@pytest.mark.parametrize("seed", range(int(os.environ.get("ICDLAB_HISTORIES", 2))))
def test_a_study_stays_true(seed, lab):
    random = Random(seed)
    history = History(lab, random)
    for step in random.sample([*STEPS, *random.choices(STEPS, k=4)], len(STEPS) + 4):
        print(step)
        getattr(history, step)()
        history.check(history.study)
