"""`evaluation.json` of an audit. It names no note and no patient."""

from icdlab.audit.shift import Shift
from icdlab.evaluation.bootstrap import Interval
from icdlab.evaluation.comparisons import Comparison
from icdlab.evaluation.use import InUse
from icdlab.files.records import Record
from icdlab.settings import Sensitivity

METRICS = ("micro_f1", "micro_precision", "micro_recall", "macro_f1", "exact_match", "macro_auc", "map")
AUDIT_RECORD = "evaluation.json"


class ModelAudit(Record):
    threshold: float
    metrics: dict[str, Interval]
    micro_f1_of_all_codes: Interval  # with the gold codes that it cannot give as misses
    micro_f1_of_unseen: Interval | None  # without the notes that training has seen, if there are both kinds
    unknown_codes: int | None  # distinct gold codes that it cannot give; None for a model that is open to all
    unknown_share: float | None  # of all gold codes
    use: InUse
    error_kinds: dict[str, int] = {}  # in a random sample of the notes that have errors


class Audit(Record):
    name: str
    data: Sensitivity
    notes: int
    patients: int | None
    codes: int  # that are scored
    metric: str
    models: dict[str, ModelAudit]
    comparisons: list[Comparison]
    shift: Shift | None
    notices: list[str]
