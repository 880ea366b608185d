"""`icdlab score`."""

import json
from collections.abc import Sequence
from pathlib import Path

from icdlab.evaluation.codiesp import score_files
from icdlab.evaluation.file_scoring import score_systems
from icdlab.evaluation.metrics import METRICS
from icdlab.evaluation.prediction_files import read_gold, read_predictions
from icdlab.report.wording import difference, figure, metric_name, with_interval
from icdlab.terminal import say, show_table
from icdlab.workspace.columns import columns_here


def score(
    gold: Path, predictions: Sequence[str], threshold: float | None, metric: str, replicates: int, as_json: bool
) -> None:
    truth = read_gold(gold, columns_here())
    systems = {name: [read_predictions(path, truth) for path in paths] for name, paths in _systems(predictions).items()}
    result = score_systems(truth, systems, threshold, metric, replicates)
    if as_json:
        print(json.dumps(result.as_json(), indent=1))
        return
    rows = [
        [metric_name(key, threshold=False), *(with_interval(s.get(key)) for s in result.systems.values())]
        for key in METRICS
        if any(key in own for own in result.systems.values())
    ]
    rules = [f"{', '.join(result.as_assigned)} as assigned"] * bool(result.as_assigned)
    rules += [] if result.threshold is None else [f"threshold {result.threshold:g}"]
    title = f"{result.notes:,} notes, {result.codes:,} codes, {', otherwise '.join(rules)}, 95% intervals"
    show_table(title, ["", *systems], rows)
    for pair in result.comparisons:
        say(f"{metric_name(metric, threshold=False)} {difference(pair)}: {pair.sentence}")
    for notice in result.notices:
        say(notice, "yellow")


def score_codiesp(gold: Path, predictions: Sequence[str], as_json: bool) -> None:
    systems = {argument: score_files(gold, Path(argument)) for argument in predictions}
    if as_json:
        print(
            json.dumps({"systems": {name: {k: {"value": v} for k, v in own.items()} for name, own in systems.items()}})
        )
        return
    for name, own in systems.items():
        show_table(name, ["CodiEsp's score", ""], [(key, figure(value)) for key, value in own.items()])


def _systems(arguments: Sequence[str]) -> dict[str, list[Path]]:
    """A file is named by its stem, or its path if stems clash. Files given as NAME=FILE are that system's seeds."""
    stems = [Path(Path(argument).name.removesuffix(".gz")).stem for argument in arguments]
    systems: dict[str, list[Path]] = {}
    for argument, stem in zip(arguments, stems, strict=True):
        name, named, path = argument.partition("=")
        if named and not Path(argument).exists():
            systems.setdefault(name, []).append(Path(path))
        else:
            name = stem if stems.count(stem) == 1 else argument
            systems[f"{name} ({len(systems) + 1})" if name in systems else name] = [Path(argument)]
    return systems
