"""What is known of a cohort as a whole."""

from icdlab.files.hashing import hash_value
from icdlab.files.records import Record
from icdlab.settings import Sensitivity

COHORT_RECORD = "cohort.json"
CODES_DENIED = (
    "Trained to follow its corpus's convention, by which negated, hypothetical and family mentions are coded too. "
    "It is for comparison with published figures, and not for coding."
)


class FunnelStep(Record):
    unit: str  # such as code rows, notes or admissions
    step: str
    kept: int
    lost: int


class Task(Record):
    """Hashes of what a model was trained and tested on. Models can be compared only where these agree."""

    data_hash: str
    label_hash: str
    split_hash: str

    @property
    def task(self) -> Task:
        return Task(data_hash=self.data_hash, label_hash=self.label_hash, split_hash=self.split_hash)


class CohortRecord(Task):
    kind: str
    system: str
    language: str
    sensitivity: Sensitivity
    files: dict[str, str]  # name to SHA-256
    notices: list[str]
    labels: list[str]
    titles: dict[str, str]
    score_all_codes: bool
    level: str
    excluded: list[str]
    split_shares: dict[str, float] | None  # None if the splits were given
    by_admission: bool
    join_coverage: float  # the share of notes that join to any code
    funnel: list[FunnelStep]
    spans_hash: str
    has_patients: bool = True  # if not, each admission stands in for a patient
    codes_denied: bool = False  # the corpus also codes what its notes deny
    procedures: bool = False  # whether the gold codes include procedures
    other_titles: dict[str, str] = {}  # the user's, of codes that are scored without being labels
    made_from: str = ""  # a hash of the extract, the settings and their files

    @property
    def all_titles(self) -> dict[str, str]:
        return self.titles | self.other_titles

    @property
    def caveat(self) -> str | None:
        return CODES_DENIED if self.codes_denied else None

    @property
    def privacy(self) -> str:
        """Which rule keeps rare words out of a model."""
        return self.sensitivity + " without patients" * (self.sensitivity == "restricted" and not self.has_patients)

    @property
    def scoring_hash(self) -> str:
        """Which codes count. Beyond the labels, that depends on the level and on what is excluded."""
        scored = [self.level, sorted(self.excluded)] if self.score_all_codes else None
        return hash_value(scored, *["codes_denied"] * self.codes_denied)
