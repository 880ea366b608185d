"""The one definition of the pipeline, from which every workspace's `dvc.yaml` is written."""

from dataclasses import dataclass
from typing import Any

from icdlab.workspace import layout as at


@dataclass(frozen=True)
class Stage:
    deps: tuple[str, ...]
    params: tuple[str, ...]
    outs: tuple[str, ...]


FIRST_STAGES = ("fingerprint", "prepare")  # they run every time, and tell DVC what it cannot see by itself
READ_FILES = ("extract", "cohort", "concepts", "features")  # that the settings name
PREPARED = ("plan", *READ_FILES, "validate", "promotion", "register")
FOR_REPORT = (at.COHORT, at.TRIALS, at.EVALUATION, at.EXPLANATION)
STAGES = {
    "plan": Stage((at.PARAMS,), (), (at.VARIANTS, at.FEATURE_PLAN)),
    "extract": Stage((at.LINKED_SOURCE,), ("source",), (at.EXTRACT,)),
    "cohort": Stage((at.EXTRACT,), ("cohort",), (at.COHORT,)),
    "concepts": Stage((at.COHORT,), ("concepts",), (at.CONCEPTS,)),
    "validate": Stage((at.COHORT, at.CONCEPTS), ("validation",), (at.VALIDATION, at.VALIDATION_PROJECT)),
    "features": Stage((at.COHORT, at.VALIDATION, at.FEATURE_PLAN), (), (at.FEATURES,)),
    # It plans afresh, so that it follows the settings even when it is run without `plan`.
    "train": Stage(
        (at.COHORT, at.CONCEPTS, at.FEATURES, at.VARIANTS, at.LINKED_MODELS),
        ("sweep", "models", "search", "evaluation.metric"),
        (at.TRIALS,),
    ),
    "evaluate": Stage((at.COHORT, at.TRIALS), ("evaluation",), (at.EVALUATION, at.CURVES)),
    "explain": Stage((at.COHORT, at.CONCEPTS, at.TRIALS), ("explain", "evaluation.metric"), (at.EXPLANATION,)),
    "report": Stage(
        (*FOR_REPORT, at.CONCEPTS, at.FEATURES, at.VALIDATION, at.VALIDATION_PROJECT), ("preset",), (at.REPORT,)
    ),
    "promotion": Stage((), (), (at.PROMOTED,)),
    "register": Stage((*FOR_REPORT, at.REPORT, at.PROMOTED), ("tracking",), (at.SELECTION,)),
}
FINGERPRINTED = [name for name in STAGES if name != "promotion"]  # which only copies files
# DVC neither deletes these before their stage runs nor restores them in its place. So the champion stays usable
# throughout a sweep, and MLflow hears of a return to earlier results.
PERSISTENT = (at.SELECTION,)


def dvc_yaml(push: bool) -> dict[str, Any]:
    first_outs: dict[str, list[Any]] = {
        "fingerprint": [f"{at.FINGERPRINTS}/{name}" for name in FINGERPRINTED],
        "prepare": [{f"{at.INPUT_HASHES}/{name}.json": {"persist": True}} for name in PREPARED],
    }
    stages: dict[str, dict[str, Any]] = {
        name: {"cmd": f"icdlab stage {name}", "always_changed": True, "outs": outs} for name, outs in first_outs.items()
    }
    for name, stage in STAGES.items():
        code = [f"{at.FINGERPRINTS}/{name}"] if name in FINGERPRINTED else []
        prepared = [f"{at.INPUT_HASHES}/{name}.json"] if name in PREPARED else []
        stages[name] = {"cmd": f"icdlab stage {name}", "deps": [*code, *prepared, *stage.deps]}
        stages[name] |= {"params": list(stage.params)} if stage.params else {}
        stages[name]["outs"] = [
            {out: {"push": push} | ({"persist": True} if out in PERSISTENT else {})} for out in stage.outs
        ]
    stages["evaluate"]["metrics"] = [{at.METRICS: {"cache": False}}]
    plots = [
        {title: {"x": "epoch", "y": {at.CURVES: column}, "template": at.CURVE_TEMPLATE}}
        for title, column in {"Validation MAP": "val_map", "Training loss": "train_loss"}.items()
    ]
    return {"stages": stages, "plots": plots}
