"""The one definition of the pipeline, from which every workspace's `dvc.yaml` is written."""

from dataclasses import dataclass
from typing import Any

from icdlab.workspace import layout as at


@dataclass(frozen=True)
class Stage:
    deps: tuple[str, ...]
    params: tuple[str, ...]
    outs: tuple[str, ...]


FOR_REPORT = (at.COHORT, at.TRIALS, at.EVALUATION, at.EXPLANATION)
STAGES = {
    "plan": Stage((at.PARAMS,), (), (at.VARIANTS, at.FEATURE_PLAN)),
    "extract": Stage((), ("source",), (at.EXTRACT,)),
    "cohort": Stage((at.EXTRACT,), ("cohort",), (at.COHORT,)),
    "concepts": Stage((at.COHORT,), ("concepts",), (at.CONCEPTS,)),
    "validate": Stage((at.COHORT, at.CONCEPTS), ("validation",), (at.VALIDATION,)),
    "features": Stage((at.COHORT, at.VALIDATION, at.FEATURE_PLAN), (), (at.FEATURES,)),
    "train": Stage(
        (at.COHORT, at.CONCEPTS, at.FEATURES, at.VARIANTS), ("sweep.keep_weights", "evaluation.metric"), (at.TRIALS,)
    ),
    "evaluate": Stage((at.COHORT, at.TRIALS), ("evaluation",), (at.EVALUATION, at.CURVES)),
    "explain": Stage((at.COHORT, at.CONCEPTS, at.TRIALS), ("explain", "evaluation.metric"), (at.EXPLANATION,)),
    "report": Stage((*FOR_REPORT, at.CONCEPTS, at.FEATURES, at.VALIDATION), ("preset",), (at.REPORT,)),
    "register": Stage((*FOR_REPORT, at.REPORT), ("tracking",), (at.REGISTERED,)),
}


def dvc_yaml(push: bool) -> dict[str, Any]:
    """DVC cannot watch an installed package, so a first, quick stage hashes the code and files of the others."""
    stages: dict[str, dict[str, Any]] = {
        "fingerprint": {
            "cmd": "icdlab stage fingerprint",
            "always_changed": True,
            "outs": [*(f"{at.FINGERPRINTS}/{name}" for name in STAGES), {at.FILE_HASHES: {"persist": True}}],
        }
    }
    for name, stage in STAGES.items():
        stages[name] = {"cmd": f"icdlab stage {name}", "deps": [f"{at.FINGERPRINTS}/{name}", *stage.deps]}
        stages[name] |= {"params": list(stage.params)} if stage.params else {}
        stages[name]["outs"] = [{out: {"push": push}} for out in stage.outs]
    stages["evaluate"]["metrics"] = [{at.METRICS: {"cache": False}}]
    plots = [
        {title: {"x": "epoch", "y": {at.CURVES: column}, "template": at.CURVE_TEMPLATE}}
        for title, column in {"Validation MAP": "val_map", "Training loss": "train_loss"}.items()
    ]
    return {"stages": stages, "plots": plots}
