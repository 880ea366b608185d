"""The report's figures. Each function draws one, or returns None if there is nothing to draw."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.claims import FREQUENCY_GROUPS
from icdlab.evaluation.sweep import code_bins
from icdlab.evaluation.trials import by_variant
from icdlab.report.findings import Findings
from icdlab.report.interpretability import CONCEPT_COLUMNS, concept_measures
from icdlab.report.wording import level_of, metric_name

BLUE, ORANGE, GREY, GREEN = "#1f5fa8", "#c8551b", "#7a828c", "#2b8a6e"
VERDICT_COLOURS = {"better": BLUE, "worse": ORANGE, "not distinguishable": GREY}
WIDTH = 9.0
STYLE = {
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # TrueType, since journals refuse Type 3
    "svg.hashsalt": "icdlab",
    "text.parse_math": False,
}


def _panels(count: int, columns: int, height: float, **sharing: Any) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(WIDTH, height * rows + 0.6), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for place in range(count, len(axes)):
        axes[place].remove()
        axes[place - columns].tick_params(labelbottom=True)
    return figure, axes[:count]


def _intervals(axes: Axes, rows: dict[str, Interval], colours: Sequence[str] = ()) -> None:
    for place, bounds in enumerate(rows.values()):
        colour = colours[place] if colours else BLUE
        value, low, high = (np.nan if x is None else x for x in (bounds.value, bounds.low, bounds.high))
        axes.plot([low, high], [place, place], color=colour, linewidth=1.6)
        axes.plot(value, place, "o", color=colour, markersize=5)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(axis="x", color="#e6e8eb")


def forest(findings: Findings) -> Figure | None:
    pairs = sorted(findings.evaluation.verdicts, key=lambda pair: pair.difference.value or 0)
    if not pairs:
        return None
    figure, [axes] = _panels(
        1, 1, (0.36 if any(pair.in_brief != pair.verdict for pair in pairs) else 0.27) * len(pairs) + 0.3
    )
    colours = [GREY if pair.is_hollow else VERDICT_COLOURS[pair.verdict] for pair in pairs]
    _intervals(axes, {pair.other: pair.difference for pair in pairs}, colours)
    axes.axvline(0, color="black", linewidth=0.8)
    for place, pair in enumerate(pairs):
        axes.text(
            1.01,
            place,
            f"{pair.reference} is " * (pair.verdict != "not distinguishable") + pair.in_brief.replace(" (", "\n("),
            va="center",
            color=colours[place],
            transform=axes.get_yaxis_transform(),
        )
    difference = f"{metric_name(findings.metric)}: {findings.evaluation.reference} minus the other model"
    axes.set_xlabel(f"{difference}, with {level_of(pairs[0])} interval")
    return figure


def curves(findings: Findings) -> Figure | None:
    groups = {name: trials for name, trials in by_variant(findings.trials).items() if trials[0].record.curve}
    if not groups:
        return None
    figure, panels = _panels(len(groups), 4 if len(groups) > 9 else 3, 1.7, sharey=True)
    lines = {
        "val_macro_f1": ("validation macro-F1 at 0.5", BLUE),
        "val_micro_f1": ("validation micro-F1 at 0.5", GREEN),
    }
    lines |= {"train_loss": ("training loss, as a share of its highest", GREY)}
    for axes, (name, trials) in zip(panels, groups.items(), strict=True):
        for curve in (trial.record.curve for trial in trials):
            for key, (label, colour) in lines.items():
                values = np.array([point[key] for point in curve])
                scale = values.max() if key == "train_loss" else 1
                axes.plot(
                    range(1, len(curve) + 1), values / scale, ".-", color=colour, linewidth=1, markersize=3, label=label
                )
        axes.set(title=name, ylim=(0, 1.03))
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    figure.legend(handles=panels[0].lines[: len(lines)], loc="outside upper center", ncols=3)
    figure.supxlabel("Epoch (a line per seed)", fontsize=9)
    return figure


def prevalence(findings: Findings) -> Figure:
    corpus = findings.corpus
    figure, [axes] = _panels(1, 1, 2.4)
    rates, start = corpus.targets[corpus.rows("train")].mean(axis=0), 0
    thirds = {name: columns for name, columns in code_bins(corpus).items() if name not in FREQUENCY_GROUPS}
    for (name, columns), colour in zip(thirds.items(), (BLUE, GREEN, ORANGE), strict=False):
        if len(rates) <= 60:
            axes.bar([corpus.labels[column] for column in columns], rates[columns], color=colour, label=name)
        else:
            axes.stairs(rates[columns], start + np.arange(len(columns) + 1), fill=True, color=colour, label=name)
            axes.set(yscale="log", xlabel="Codes, commonest first")
        start += len(columns)
    if len(rates) <= 60:
        axes.tick_params(axis="x", rotation=90)
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0 if len(rates) <= 60 else 1))
    axes.set_ylabel("Share of training notes")
    axes.margins(x=0.01)
    axes.legend()
    return figure


def frequency_groups(findings: Findings) -> Figure | None:
    groups = {name: size for name, size in findings.evaluation.bins.items() if name in FREQUENCY_GROUPS}
    if not groups:
        return None
    figure, panels = _panels(len(groups), 5, 0.24 * len(findings.models) + 0.4, sharey=True)
    for axes, (name, size) in zip(panels, groups.items(), strict=True):
        _intervals(axes, {model: found.metrics[f"macro_auc {name}"] for model, found in findings.models.items()})
        axes.set_title(f"{name} notes ({size} codes)")
    figure.supxlabel("Macro-AUC, with 95% interval", fontsize=9)
    return figure


def calibration(findings: Findings) -> Figure:
    figure, panels = _panels(len(findings.models), 4, 1.8, sharex=True, sharey=True)
    for axes, (name, model) in zip(panels, findings.models.items(), strict=True):
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.7, linestyle=":")
        lines = {"the model's own": (model.reliability, BLUE), "calibrated": (model.best_seed.calibrated, GREEN)}
        for label, (bins, colour) in lines.items():
            if bins:
                cells, stated, observed = np.array([bins.cells, bins.stated, bins.observed])
                axes.plot(stated[cells >= 5], observed[cells >= 5], ".-", color=colour, linewidth=1.2, label=label)
        axes.set_title(name)
    figure.legend(handles=panels[0].lines[1:], loc="outside upper center", ncols=2)
    figure.supxlabel("Stated probability (bins with five cells or more)", fontsize=9)
    figure.supylabel("Share that is right", fontsize=9)
    return figure


def concept_metrics(findings: Findings) -> Figure | None:
    models = concept_measures(findings)
    if not models:
        return None
    figure, panels = _panels(3, 3, 0.3 * len(models) + 0.3, sharey=True)
    for axes, key in zip(panels, ("cstpr", "cim_head", "ccr"), strict=True):
        _intervals(axes, {name: found.get(key, Interval(value=None)) for name, found in models.items()})
        axes.set(title=CONCEPT_COLUMNS[key], xlim=(0, None if key == "cim_head" else 1))
    return figure


def faithfulness(findings: Findings) -> Figure | None:
    """Of the first model."""
    methods = next(iter(findings.interpretability.values())).faithfulness
    if not methods:
        return None
    figure, (lost, kept) = _panels(2, 2, 0.3 * len(methods) + 0.3, sharey=True)
    _intervals(lost, {method: own.comprehensiveness for method, own in methods.items()})
    _intervals(kept, {method: own.sufficiency for method, own in methods.items()})
    lost.set_title("Comprehensiveness of evidence (higher is better)")
    kept.set_title("Sufficiency (lower is better)")
    return figure


MODEL_FIGURES = {"faithfulness": faithfulness, "concept-metrics": concept_metrics}
FIGURES: dict[str, Callable[[Findings], Figure | None]] = {
    draw.__name__.replace("_", "-"): draw
    for draw in (forest, curves, prevalence, frequency_groups, calibration, concept_metrics)
}
