"""Every stage and command on a table of long notes: `python -m benchmarks.stages [NOTES] [CODES]`."""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import httpx

from benchmarks.case import timed
from benchmarks.inputs import notes
from benchmarks.service import served
from icdlab import Coder
from icdlab.files.notes import Note, read_notes
from icdlab.files.spreadsheets import write_csv
from icdlab.workspace.pipeline import FIRST_STAGES, STAGES

SETTINGS = {
    "cohort.labels.min_count": 1,
    "validation.min_train_positives": 0,
    "models.caml": {"words": {"epochs": 1, "skip_gram": False}, "filters": 50, "training": {"epochs": 1}},
}
MODELS = ("tfidf", "ledger", "caml")
NEW_NOTES = 200


def time_command(name: str, folder: Path, *arguments: object) -> None:
    command, started = [Path(sys.executable).with_name("icdlab"), *map(str, arguments)], time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"{name} failed")
    seconds = round(time.perf_counter() - started, 1)
    print(json.dumps({"step": name, "seconds": seconds, "peak_mb": usage.ru_maxrss // 1024}), flush=True)


def time_loaded(name: str, model: Path, new: list[Note]) -> None:
    """Milliseconds a note, with evidence for 15 codes, once the model is loaded."""
    coder, figures = Coder.load(model), {}
    with served(model) as (address, _), httpx.Client(timeout=600) as session:

        def post(batch: list[Note]) -> None:
            session.post(f"{address}/predict", json={"notes": list(map(vars, batch)), "top": 15}).raise_for_status()

        for way, send in (("python", partial(coder.predict, top=15)), ("http", post)):
            figures[f"{way}_singly_ms"] = timed(lambda send=send: [send([note]) for note in new])[0]
            figures[f"{way}_together_ms"] = timed(partial(send, new))[0]
    print(json.dumps({"step": name} | {key: round(1000 * value / len(new), 1) for key, value in figures.items()}))


def write_inputs(folder: Path, count: int, codes: int) -> None:
    rows = [(place, text, ";".join(own)) for place, (text, own) in enumerate(notes(1, count + NEW_NOTES, codes))]
    new = rows[count:]
    tables = {
        "notes": (("id", "text", "codes"), rows[:count]),
        "new": (("id", "text", "codes"), new),
        "gold": (("id", "code"), [(place, own) for place, _, own in new]),
    }
    for name, (header, content) in tables.items():
        with (folder / f"{name}.csv").open("w", newline="") as file:
            write_csv(file, header, content)
    (folder / "one.txt").write_text(new[0][1])


def main(top: Path, count: int = 1000, codes: int = 50) -> None:
    write_inputs(top, count, codes)
    options = [f"--set={key}={json.dumps(value)}" for key, value in SETTINGS.items()]
    options += ["--preset=table", "--data=notes.csv", f"--models={','.join(MODELS)}", "--seeds=1"]
    time_command("init", top, "init", "w", *options)
    for stage in (*FIRST_STAGES, *STAGES):
        time_command(stage, top / "w", "stage", stage)
    for trial in sorted(top.glob("w/results/trials/*/*/trial.json")):
        record = json.loads(trial.read_text())
        cost = {"seconds": round(record["seconds"], 1), "peak_mb": round(record["peak_memory_mb"])}
        print(json.dumps({"step": f"train: {trial.parts[-3]}"} | cost))
    for model in MODELS:
        for name in ("one.txt", "new.csv"):
            options = ["--model", model, "--top", "15", "--out", f"../{model}.jsonl"]
            time_command(f"predict {name} with {model}", top / "w", "predict", f"../{name}", *options)
    time_command("concepts", top, "concepts", "new.csv")
    time_command("score", top, "score", "--gold=gold.csv", *(f"--predictions={model}.jsonl" for model in MODELS))
    time_command("export", top / "w", "export", "../exported")
    for model in MODELS:
        time_loaded(model, top / f"w/results/trials/{model}/seed-0/model", list(read_notes(top / "new.csv")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), *map(int, sys.argv[1:]))
