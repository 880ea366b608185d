"""The command line. Each command imports its work on use, so that help appears at once."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from icdlab.errors import IcdlabError, describe

app = typer.Typer(
    help="Train, compare and serve explainable ICD coders.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they would print variables, and so notes
)
Notes = Annotated[
    Path, Argument(help="A text file, a folder of them, a table with id and text, or - for standard input.")
]
REF = "starter, a saved model's folder, a variant of the sweep that is checked out, or a version or alias in MLflow."
Model = Annotated[str | None, Option(help=REF, show_default="champion")]
TrustCode = Annotated[bool, Option("--trust-code", help="Run the code of an exported or downloaded model.")]
Precision = Annotated[float | None, Option(help="Use the lowest threshold that validation proves to deliver this.")]
Threshold = Annotated[float | None, Option(help="Assign the codes above this.", show_default="tuned on validation")]
Port = Annotated[int, Option(min=1, max=65535)]


@app.command()
def init(
    folder: Path,
    preset: Annotated[
        str,
        Option(
            help="demo, table, few-labels, codiesp, codiesp-task, codiesp-en, mimic-iv, mimic-iv-full, mimic-iii, "
            "shifamind-paper or mcda-paper."
        ),
    ] = "demo",
    data: Annotated[list[Path] | None, Option(help="A file or folder of data. May be repeated.")] = None,
    models: Annotated[str | None, Option(help="Models to train, separated by commas.")] = None,
    seeds: Annotated[int | None, Option(min=1, help="How many seeds of each, starting with the preset's own.")] = None,
    articles: Annotated[
        Path | None, Option(exists=True, resolve_path=True, help="Articles, for +ksi and +mcda.")
    ] = None,
    splits: Annotated[
        Path | None,
        Option(
            exists=True, resolve_path=True, help="Published split ids: a table of id,split, or a list for each split."
        ),
    ] = None,
    set_: Annotated[list[str] | None, Option("--set", "-S", help="Any setting, as source.system=icd10.")] = None,
) -> None:
    """Make a workspace. Then: cd FOLDER && dvc repro"""
    from icdlab.terminal import say
    from icdlab.workspace.creation import choose_params, create_workspace, first_seeds, parse_assignments, preview

    run = [name.strip() for name in models.split(",") if name.strip()] if models else None
    chosen = first_seeds(preset, seeds) if seeds else None
    options = {"sweep.run": run, "sweep.seeds": chosen, "knowledge.articles": articles, "cohort.splits.file": splits}
    settings = {key: value for key, value in options.items() if value is not None} | parse_assignments(set_ or [])
    params = choose_params(preset, data or [], settings)
    for line in preview(params) if data else ():
        say(line)
    create_workspace(folder, params)
    say(f"Made a workspace for {params.source.sensitivity} data. Its settings are in {folder / 'params.yaml'}.")
    say(f"Next: cd {folder} && dvc repro")


@app.command()
def status() -> None:
    """Say which model is the champion, and what the next `dvc repro` will train and why."""
    from icdlab.commands.status import status

    status()


@app.command()
def check(name: Annotated[str, Argument(help="A model in params.yaml, or FILE.py:Class.")]) -> None:
    """Run the checks that every model must pass, on invented notes."""
    from icdlab.commands.check import check

    check(name)


@app.command()
def gc(
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what would be deleted.")] = False,
    force: Annotated[bool, Option("--force", help="Even from a store outside the workspace.")] = False,
) -> None:
    """Delete the trials that no result, promotion, commit or experiment refers to."""
    from icdlab.commands.gc import gc

    gc(dry_run, force)


@app.command()
def predict(
    notes: Notes,
    model: Model = None,
    top: Annotated[int | None, Option(min=1, help="The best K codes, whether assigned or not.")] = None,
    out: Annotated[Path | None, Option(help="A .jsonl or .csv file.")] = None,
    evidence: Annotated[bool, Option(help="Find the text behind each code.")] = True,
    precision: Precision = None,
    threshold: Threshold = None,
    trust_code: TrustCode = False,
) -> None:
    """Code notes, with evidence."""
    from icdlab.commands.predict import predict

    predict(notes, model, top, out, evidence, trust_code, precision, threshold)


@app.command()
def evaluate(
    labelled: Annotated[
        list[Path] | None, Argument(help="Tables of notes and their codes.", show_default="the study's own notes")
    ] = None,
    model: Annotated[list[str] | None, Option(help=f"{REF} Repeat it to compare.", show_default="champion")] = None,
    split: Annotated[str, Option(help="Of the study's own notes: val or test.")] = "val",
    by: Annotated[list[str] | None, Option(help="A column to give figures by. May be repeated.")] = None,
    precision: Precision = None,
    threshold: Threshold = None,
    out: Annotated[Path | None, Option(help="A folder.", show_default="evaluations/NAME")] = None,
    explained: Annotated[int, Option(min=0, help="In how many notes to find the evidence behind errors.")] = 400,
    set_: Annotated[list[str] | None, Option("--set", "-S", help="As source.columns.text=BODY.")] = None,
    trust_code: TrustCode = False,
    as_json: Annotated[bool, Option("--json", help="Print what `score --json` does, and the groups.")] = False,
) -> None:
    """Test trained models on labelled notes: figures, verdicts, groups, and a page of their errors."""
    from icdlab.commands.evaluate import Request, evaluate

    evaluate(
        Request(
            labelled=labelled or [],
            refs=model or ["champion"],
            split=split,
            by=by or [],
            precision=precision,
            threshold=threshold,
            out=out,
            explained=explained,
            assignments=set_ or [],
            trust_code=trust_code,
            as_json=as_json,
        )
    )


@app.command()
def concepts(
    notes: Notes,
    vocabulary: Annotated[Path | None, Option(help="A term a line.", show_default="ShifaMind's 160")] = None,
    rules: Annotated[str, Option(help="The notes' language, such as en or es; or negex for plain NegEx.")] = "en",
    out: Annotated[Path | None, Option(help="A .jsonl file.")] = None,
) -> None:
    """Find concepts in notes, and whether each is affirmed, negated, hypothetical or a relative's."""
    from icdlab.commands.concepts import concepts

    concepts(notes, vocabulary, rules, out)


@app.command()
def score(
    gold: Annotated[Path, Option(help="A table of id,code, and perhaps patient_id.")],
    predictions: Annotated[
        list[str],
        Option(help="id,code,probability, or predict's output. Repeat it to compare; NAME=FILE groups seeds."),
    ],
    threshold: Annotated[float | None, Option(min=0, max=1, show_default="the file's `assigned`, or 0.5")] = None,
    metric: Annotated[str, Option(help="On which the first system is compared with each other.")] = "macro_f1",
    replicates: Annotated[int, Option(min=100, max=100_000)] = 1000,
    codiesp: Annotated[bool, Option("--codiesp", help="The shared task's own files and scores.")] = False,
    as_json: Annotated[bool, Option("--json")] = False,
) -> None:
    """Score anybody's predictions, with intervals and verdicts."""
    from icdlab.commands.score import score, score_codiesp

    if codiesp:
        score_codiesp(gold, predictions, as_json)
    else:
        score(gold, predictions, threshold, metric, replicates, as_json)


@app.command()
def serve(
    model: Model = None,
    host: Annotated[str, Option(help="Any address but loopback needs a token in ICDLAB_TOKEN.")] = "127.0.0.1",
    port: Port = 8000,
    precision: Precision = None,
    threshold: Threshold = None,
    trust_code: TrustCode = False,
) -> None:
    """Serve a model over HTTP, with a page for reviewing notes."""
    from icdlab.coder import Coder
    from icdlab.serving.server import require_token, serve

    token = require_token(host, os.environ.get("ICDLAB_TOKEN"))
    serve(Coder.load(model, trust_code=trust_code).at(precision, threshold), host, port, token)


@app.command()
def review(
    notes: Notes,
    model: Model = None,
    out: Annotated[Path, Option(help="Where decisions are saved, and found again.")] = Path("reviews.jsonl"),
    order: Annotated[str, Option(help="given, or doubtful for those first that the model is least sure of.")] = "given",
    hide_cleared: Annotated[
        float | None, Option(min=0, max=1, help="Hide notes of which this share is proven to be wholly right.")
    ] = None,
    blind: Annotated[float, Option(min=0, max=1, help="The share of patients to code without suggestions.")] = 0.0,
    port: Port = 8000,
    trust_code: TrustCode = False,
) -> None:
    """Review a queue of notes in a browser. Every decision is saved as it is made."""
    from icdlab.coder import Coder
    from icdlab.commands.review import open_queue
    from icdlab.serving.server import serve

    coder = Coder.load(model, trust_code=trust_code)
    queue = open_queue(notes, coder, out, order, hide_cleared, blind)
    serve(coder, "127.0.0.1", port, os.environ.get("ICDLAB_TOKEN"), queue)


@app.command()
def ui(port: Port = 5000) -> None:
    """Open MLflow's UI on this workspace."""
    from icdlab.commands.ui import ui

    ui(port)


@app.command()
def promote(
    ref: Annotated[str | None, Argument(help="A version or a variant.")] = None,
    reason: Annotated[str | None, Option(help="Why; it is recorded.")] = None,
    force: Annotated[bool, Option("--force", help="Even if it is worse on validation.")] = False,
    rollback: Annotated[bool, Option("--rollback", help="Undo the latest promotion.")] = False,
) -> None:
    """Make a version the champion, after comparing the two on validation."""
    from icdlab.commands.promote import promote, roll_back

    if rollback == bool(ref):
        raise IcdlabError("give either a version to promote, or --rollback")
    promote(ref, reason, force) if ref else roll_back()


@app.command()
def repeat(run: Annotated[str, Argument(help="The id of a trial's run in MLflow.")], folder: Path) -> None:
    """Make a workspace that trains a run's trial again, from its record."""
    from icdlab.commands.repeat import repeat

    repeat(run, folder)


@app.command()
def export(folder: Path, model: Model = None) -> None:
    """Write a model to a folder that works without a workspace, a GPU or a network."""
    from icdlab.commands.export import export

    export(folder, model)


@app.command()
def fetch_articles(
    codes: Annotated[Path, Argument(help="A code a line.")],
    system: Annotated[str, Option(help="icd10 or icd9.")],
    out: Annotated[Path, Option(help="A .jsonl file.")],
    contact: Annotated[
        str, Option(envvar="ICDLAB_CONTACT", help="Your e-mail or web address; Wikimedia requires one.")
    ],
) -> None:
    """Download Wikipedia's articles on some codes. Only the codes and the contact leave this machine."""
    from icdlab.files.text import read_text
    from icdlab.knowledge.fetch import Endpoints, fetch_articles
    from icdlab.knowledge.systems import SYSTEMS, SystemName
    from icdlab.settings import parse

    chosen = SYSTEMS[parse(SystemName, system, "--system")]
    print(f"{fetch_articles(read_text(codes).split(), chosen, out, Endpoints(), contact)} articles are in {out}.")


@app.command(hidden=True)
def stage(name: str) -> None:
    """Run one stage of the pipeline. DVC calls this."""
    from icdlab.commands.stage import stage

    stage(name)


def main() -> None:
    os.umask(0o077)  # whatever is written may hold notes
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        app()
    except Exception as error:
        if os.environ.get("ICDLAB_DEBUG"):
            raise
        sys.exit(f"Error: {describe(error)}")
