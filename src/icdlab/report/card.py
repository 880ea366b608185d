"""The model card of a registered version, in Markdown."""

from typing import Any

from icdlab.evaluation.metrics import THIN_SUPPORT
from icdlab.evaluation.results import HEADLINE
from icdlab.evaluation.trials import MODEL, Trial
from icdlab.explain.results import Denial
from icdlab.features.pieces import ENCODER_RECORD, EncoderRecord
from icdlab.models.manifest import model_name, read_manifest
from icdlab.report.deployment import broken_promises
from icdlab.report.findings import Findings
from icdlab.report.wording import as_markdown, metric_name, with_interval

WEAK_F1, LITTLE_EVIDENCE, LISTED = 0.5, 0.5, 15
SAW_MIMIC = ("bioclinical", "clinicalbert", "keptlongformer", "clinical-longformer", "pm-m3")


def model_card(trial: Trial, findings: Findings) -> str:
    cohort, evaluation = findings.corpus.record, findings.evaluation
    warning = evaluation.baseline_warning("It", trial.record.score(evaluation.metric))
    tested = evaluation.models[trial.variant].trials[trial.seed]
    supported = [
        (f1, code)
        for code, f1, count in zip(cohort.labels, tested.per_code["f1"], evaluation.codes.test, strict=True)
        if count >= THIN_SUPPORT and f1 is not None
    ]
    weak = [f"{as_markdown(code)} ({f1:.2f})" for f1, code in sorted(supported) if f1 < WEAK_F1]
    unevidenced = [
        as_markdown(code)
        for code, rate in findings.explanation.models[trial.variant].evidence_rate.items()
        if rate < LITTLE_EVIDENCE
    ]
    lines = [
        f"# {as_markdown(trial.name)}",
        "",
        "**For research use only.** It has not been validated for billing or for care.",
        "",
        *([f"**{warning}**", ""] if warning else []),
        *(
            line
            for sentence in broken_promises(findings.deployment_of(trial))
            for line in (f"**{as_markdown(sentence)}**", "")
        ),
        *([f"**{cohort.caveat}**", ""] if cohort.caveat else []),
        f"- Its predictions name it {as_markdown(model_name(trial.variant, trial.key))}.",
        f"- Data: {cohort.kind}, **{cohort.sensitivity}**; {len(cohort.labels):,} codes ({cohort.system}); "
        f"data hash {cohort.data_hash}, split hash {cohort.split_hash}.",
        *(f"- {notice}" for notice in cohort.notices),
        f"- Encoder: {_encoder(trial)}",
        *([f"- It started from {as_markdown(parent)}."] if (parent := trial.record.started_from) else []),
        *([f"- {as_markdown(overlap)}"] if (overlap := trial.record.overlap_caveat) else []),
        f"- Threshold: {trial.record.threshold:g}, tuned on validation.",
        *(["- It was still improving on validation when its epochs ran out."] * trial.record.still_improving),
        f"- Evidence: {read_manifest(trial.folder / MODEL).evidence_method}, chosen on validation.",
        f"- Denial test: {_denial(findings.explanation.models[trial.variant].denial)}",
        f"- Notes longer than its context: {trial.record.truncated_share:.0%}.",
        f"- Weak codes (test F1 under {WEAK_F1}): {_listed(weak)}.",
        f"- Codes with fewer than {THIN_SUPPORT} test notes, too few to judge: "
        f"{len(cohort.labels) - len(supported):,}.",
        *([f"- Codes for which it seldom finds supporting text: {_listed(unevidenced)}."] if unevidenced else []),
        "",
        f"| On {evaluation.notes:,} test notes | Value and 95% interval |",
        "|---|---|",
        *(f"| {metric_name(metric)} | {with_interval(tested.metrics[metric])} |" for metric in HEADLINE),
    ]
    return "\n".join(lines) + "\n"


def _denial(denial: Denial | None) -> str:
    if denial is None:
        return "not made, for lack of assigned codes with evidence."
    return (
        f"of {denial.pairs} assigned codes, {denial.negated.value:.0%} stayed when their evidence was negated, "
        f"and {denial.family.value:.0%} when it was given to a relative."
    )


def _encoder(trial: Trial) -> str:
    encoder, saved = trial.record.settings.get("encoder"), trial.folder / MODEL / ENCODER_RECORD
    if not (isinstance(encoder, dict) and saved.exists()):
        return _sentence_encoders(trial.record.settings)
    if (name := encoder["name"]).startswith("scratch:"):
        return f"{name}; nothing is pretrained."
    revision = EncoderRecord.read(saved).revision or "unrecorded"
    overlap = (
        "Its pretraining included MIMIC notes, which may overlap a MIMIC test set."
        if any(known in name.lower() for known in SAW_MIMIC)
        else "icdlab knows of no overlap between its pretraining and MIMIC; public corpora may be in it."
    )
    return f"{as_markdown(name)}, revision {revision}. {overlap}"


def _listed(items: list[str]) -> str:
    more = f" and {len(items) - LISTED:,} more" if len(items) > LISTED else ""
    return ", ".join(items[:LISTED]) + more or "none"


def _sentence_encoders(settings: dict[str, Any]) -> str:
    """Starter's, a ledger's, or that of the starter which a ledger begins from."""
    named = (own.get("encoder") for own in (settings, settings.get("starter")) if isinstance(own, dict))
    names = " and ".join(as_markdown(name) for name in named if isinstance(name, str))
    return f"{names}, for matching by meaning, and not trained further." if names else "none."
