"""Which files a source consists of. PhysioNet's folders hold far more than icdlab reads."""

from collections.abc import Sequence
from pathlib import Path

from icdlab.data.source_settings import SourceSettings
from icdlab.errors import IcdlabError

CODE_TABLES = ("diagnoses_icd", "procedures_icd", "d_icd_diagnoses", "d_icd_procedures")
NOTE_TABLES = {"mimic-iv": "discharge", "mimic-iii": "noteevents"}


def find_table(roots: Sequence[Path], name: str) -> Path | None:
    """`name`.csv.gz or .csv, in any case, at most four folders down."""
    wanted = [f"{name.lower()}.csv.gz", f"{name.lower()}.csv"]
    patterns = ["*/" * depth + "*.[cC][sS][vV]*" for depth in range(5)]
    files = [path for root in roots for pattern in patterns for path in sorted(root.glob(pattern))]
    candidates = [path for path in (*roots, *files) if path.name.lower() in wanted and path.is_file()]
    if len({path.resolve().parent for path in candidates}) > 1:
        places = " and ".join(map(str, candidates))
        raise IcdlabError(f"found {name} more than once ({places}); name the folder of one release")
    return min(candidates, key=lambda path: wanted.index(path.name.lower()), default=None)


def source_files(settings: SourceSettings) -> list[Path]:
    paths: Sequence[Path | None] = settings.existing_paths()
    if settings.kind in NOTE_TABLES:
        paths = [find_table(settings.paths, name) for name in (*CODE_TABLES, NOTE_TABLES[settings.kind])]
    elif settings.kind == "codiesp":
        paths = [settings.paths[0] / split for split in ("train", "dev", "test")]
    return [path for path in (*paths, settings.titles, settings.evidence) if path]
