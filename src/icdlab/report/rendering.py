"""Drawing figures and filling templates."""

import base64
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib.figure import Figure

from icdlab.report.figures import GREY, STYLE
from icdlab.report.findings import Findings
from icdlab.report.wording import difference, figure, metric_name, with_interval

UNDATED = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def draw(
    figures: Mapping[str, Callable[[Findings], Figure | None]],
    findings: Findings,
    folder: Path,
    formats: Sequence[str] = ("svg", "pdf"),
) -> dict[str, str]:
    """Each figure as files, and as a data URI for the page."""
    folder.mkdir()
    uris = {}
    with matplotlib.rc_context(STYLE):  # type: ignore[arg-type]
        for name, make in figures.items():
            if drawn := make(findings):
                drawn.text(1, 0, findings.data, ha="right", va="top", fontsize=7, color=GREY)
                for kind in formats:
                    drawn.savefig(folder / f"{name}.{kind}", metadata=UNDATED[kind], bbox_inches="tight")
                uris[name] = (
                    "data:image/svg+xml;base64," + base64.b64encode((folder / f"{name}.svg").read_bytes()).decode()
                )
    return uris


def render(template: str, context: dict[str, Any]) -> str:
    loader = FileSystemLoader(Path(__file__).parent)
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals |= {own.__name__: own for own in (difference, figure, metric_name, with_interval)}
    return environment.get_template(template).render(context)
