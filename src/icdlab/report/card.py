"""The model card of a registered version, in Markdown."""

import re
from typing import Any

from icdlab.evaluation.sweep import HEADLINE
from icdlab.evaluation.trials import Trial
from icdlab.files.atomic import read_json
from icdlab.report.wording import metric_name, with_interval

WEAK_F1, MIN_SUPPORT, LITTLE_EVIDENCE, LISTED = 0.5, 5, 0.5, 15
SAW_MIMIC = ("bioclinical", "clinicalbert", "keptlongformer", "clinical-longformer", "pm-m3")


def model_card(trial: Trial, facts: dict[str, Any], evaluation: dict[str, Any], explanation: dict[str, Any]) -> str:
    tested = evaluation["models"][trial.variant]["trials"][str(trial.seed)]
    supported = [
        (f1, code)
        for code, f1, count in zip(facts["labels"], tested["f1_per_code"], evaluation["codes"]["test"], strict=True)
        if count >= MIN_SUPPORT
    ]
    weak = [f"{_text(code)} ({f1:.2f})" for f1, code in sorted(supported) if f1 < WEAK_F1]
    unevidenced = [
        _text(code) for code, rate in explanation[trial.variant]["evidence_rate"].items() if rate < LITTLE_EVIDENCE
    ]
    lines = [
        f"# {_text(trial.name)}",
        "",
        "**For research use only.** It has not been validated for billing or for care.",
        "",
        f"- Data: {facts['kind']}, **{facts['sensitivity']}**; {len(facts['labels']):,} codes ({facts['system']}); "
        f"data hash {facts['data_hash']}, split hash {facts['split_hash']}.",
        *(f"- {notice}" for notice in facts["notices"]),
        f"- Encoder: {_encoder(trial)}",
        f"- Threshold: {trial.record['threshold']:g}, tuned on validation.",
        f"- Notes longer than its context: {trial.record['truncated_share']:.0%}.",
        f"- Weak codes (test F1 under {WEAK_F1}): {_listed(weak)}.",
        f"- Codes with too few test notes to judge: {len(facts['labels']) - len(supported):,}.",
        *([f"- Codes for which it seldom finds supporting text: {_listed(unevidenced)}."] if unevidenced else []),
        "",
        f"| On {evaluation['notes']:,} test notes | Value and 95% interval |",
        "|---|---|",
        *(f"| {metric_name(metric)} | {with_interval(tested['metrics'][metric])} |" for metric in HEADLINE),
    ]
    return "\n".join(lines) + "\n"


def _encoder(trial: Trial) -> str:
    name = trial.record["settings"].get("encoder", {}).get("name")
    if not name or name.startswith("scratch:"):
        return f"{name or 'none'}; nothing is pretrained."
    revision = read_json(trial.folder / "model" / "encoder.json")["revision"] or "unrecorded"
    overlap = (
        "Its pretraining included MIMIC notes, which may overlap a MIMIC test set."
        if any(known in name.lower() for known in SAW_MIMIC)
        else "icdlab knows of no overlap between its pretraining and MIMIC; public corpora may be in it."
    )
    return f"{_text(name)}, revision {revision}. {overlap}"


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - LISTED:,} more" if len(items) > LISTED else ""
    return ", ".join(items[:LISTED]) + more or "none"


def _text(words: str) -> str:
    return re.sub(r"([\\`*\[\]<>|!])", r"\\\1", " ".join(words.split()))
