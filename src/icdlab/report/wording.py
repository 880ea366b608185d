"""How numbers and metrics are written, wherever they are shown."""

import re

from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.comparisons import Comparison
from icdlab.evaluation.metrics import AT_THRESHOLD
from icdlab.evaluation.scoring import TUNED

NAMES = {
    "map": "MAP",
    "macro_f1_present": "Macro-F1, codes present",
    "macro_f1_harmonic": "Macro-F1, harmonic",
    "ksi_top10_recall": "Top-10 recall (KSI)",
    "calibration_error": "Calibration error",
    "exact_match": "Exact match",
    "brier": "Brier score",
}
KIND_MEANINGS = {
    "plain miss": "Its probability is under half of the threshold.",
    "narrow miss": "Its probability is at least half of the threshold.",
    "not a label": "The model cannot give this code.",
    "wrong leaf": "One code was missed, and another of its category was assigned instead.",
    "false alarm": "The gold lacks it, and its probability is under 0.9.",
    "confident false alarm": "The gold lacks it, and its probability is 0.9 or more.",
}
MISSING, AT_MOST = "–", "≤"


def metric_name(metric: str, threshold: bool = True) -> str:
    base = metric.removesuffix(TUNED)
    name = NAMES.get(base) or re.sub(r"^([PR])\w+-at-", r"\1@", base.capitalize().replace("_", "-"))
    name = name.replace("f1", "F1").replace("auc", "AUC")
    if threshold and base in AT_THRESHOLD:
        return f"{name} ({'tuned' if metric != base else 'at 0.5'})"
    return name


def figure(value: float | None, signed: bool = False) -> str:
    if value is None:
        return MISSING
    return f"{value:+.3f}".replace("-", "−") if signed or value < 0 else f"{value:.3f}"


def with_interval(bounds: Interval | None, signed: bool = False) -> str:
    if bounds is None or bounds.value is None:
        return MISSING
    return f"{figure(bounds.value, signed)} [{figure(bounds.low, signed)}, {figure(bounds.high, signed)}]"


def level_of(pair: Comparison) -> str:
    return f"{100 * pair.level:.4g}%"


def difference(pair: Comparison) -> str:
    """With its interval's level, where Holm's correction has raised that."""
    return with_interval(pair.difference, signed=True) + f" at {level_of(pair)}" * (level_of(pair) != "95%")


def p_value(p: float, is_at_floor: bool = False) -> str:
    """A bootstrap cannot tell how far below its floor a p-value is."""
    return AT_MOST * is_at_floor + (f"{p:.3f}" if p >= 0.001 else f"{p:.1e}")


def as_markdown(words: str) -> str:
    """So that a user's text stays text."""
    return re.sub(r"([\\`*\[\]<>|!])", r"\\\1", " ".join(words.split()))
