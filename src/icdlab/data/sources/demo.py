"""Invented patients, written in the layout of MIMIC-IV and MIMIC-IV-Note.

The task is meant to be fair rather than easy. Notes name conditions by synonyms, or only hint at
them, or negate them, or give them to a relative. Some codes leave no trace, and some are wrong.
"""

import csv
import gzip
import io
import textwrap
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any

import yaml

from icdlab.data.extract import Extract
from icdlab.data.source_settings import SourceSettings
from icdlab.data.sources.mimic import Mimic4
from icdlab.errors import IcdlabError

CONTENT = yaml.load(Path(__file__).with_suffix(".yaml").read_bytes(), yaml.CSafeLoader)
CONDITIONS: dict[str, dict[str, Any]] = CONTENT["conditions"]
NOTE_COLUMNS = ["note_id", "subject_id", "hadm_id", "note_type", "note_seq", "charttime", "storetime", "text"]
CODE_COLUMNS = ["subject_id", "hadm_id", "seq_num", "icd_code", "icd_version"]
MISSED, SPURIOUS = 0.06, 0.002  # label noise, per condition


class Demo(Mimic4):
    def check(self, settings: SourceSettings) -> None:
        super().check(settings)
        if settings.sensitivity != "synthetic":
            raise IcdlabError("source.sensitivity: the demo's sensitivity is 'synthetic'")
        if settings.paths:
            raise IcdlabError("the demo invents its own data; leave --data and source.paths out, or set source.kind")

    def require_files(self, settings: SourceSettings) -> None:
        """It has none."""

    def read(self, settings: SourceSettings, extract: Extract) -> None:
        folder = extract.folder / "synthetic-physionet"
        write_demo(folder, settings.patients)
        super().read(settings.model_copy(update={"paths": (folder,)}), extract)


def write_demo(folder: Path, patients: int, seed: int = 0) -> None:
    random = Random(seed)
    notes: list[list[Any]] = []
    codes: list[list[Any]] = []
    admission = 20_000_000
    for patient in range(10_000_001, 10_000_001 + patients):
        chronic = [code for code in _draw(random, None) if CONDITIONS[code].get("chronic")]
        for visit in range(random.choices([1, 2, 3, 4], [70, 20, 7, 3])[0]):
            admission += random.randint(1, 40)
            present = _draw(random, chronic)
            billed = enumerate(_billed(random, present), 1)
            codes += [[patient, admission, place, code, version] for place, (code, version) in billed]
            day = datetime(2150, 1, 1) + timedelta(days=patient % 3000 + 90 * visit)
            for number, (kind, text) in enumerate(_notes(random, present), 2 * visit + 1):
                notes.append([f"{patient}-{kind}-{number}", patient, admission, kind, number, day, day, text])
    _write(folder / "hosp" / "diagnoses_icd.csv.gz", CODE_COLUMNS, codes)
    _write(folder / "note" / "discharge.csv.gz", NOTE_COLUMNS, notes)


def invent_note(random: Random, present: Sequence[str]) -> str:
    """A discharge summary for an admission with these conditions."""
    absent = [code for code in CONDITIONS if code not in present and CONDITIONS[code]["names"]]
    named = [
        code for code in present if CONDITIONS[code]["names"] and random.random() > CONDITIONS[code].get("silent", 0.1)
    ]
    listed = [code for code in named if CONDITIONS[code].get("chronic") and random.random() < 0.7]
    signs = _some(random, present, "signs", 0.6) or [random.choice(CONTENT["symptoms"])]
    denied = [symptom for symptom in random.sample(CONTENT["symptoms"], 2) if symptom not in signs]

    def say(kind: str, code: str) -> str:
        name, relative = random.choice(CONDITIONS[code]["names"]), random.choice(CONTENT["relatives"])
        return str(random.choice(CONTENT[kind]).format(name, relative=relative))

    course = [say("affirmed", code) for code in named if code not in listed]
    course += [say("negated", code) for code in random.sample(absent, random.randint(0, 2))]
    course += random.sample(CONTENT["filler"], random.randint(1, 3))
    random.shuffle(course)
    sections = {
        "History of Present Illness": f"___ year old who presents with {', '.join(dict.fromkeys(signs))}."
        + (f" Denies {' or '.join(denied)}." if denied else ""),
        "Past Medical History": "\n".join(f"- {name}" for name in _some(random, listed, "names", 1)) or "None",
        "Social History": "___",
        "Family History": say("family", random.choice(absent)) if random.random() < 0.6 else "Unknown.",
        "Brief Hospital Course": " ".join(course),
        "Discharge Medications": ", ".join(_some(random, present, "drugs", 0.7)) or "None",
        "Discharge Instructions": f"Return if you have {random.choice(CONTENT['symptoms'])}.",
    }
    body = "\n \n".join(f"{title}:\n{_wrapped(_masked(random, text))}" for title, text in sections.items())
    return f" \nName:  ___          Unit No:   ___\n \nSex:   {random.choice('FM')}\n \n{body}\n"


def _draw(random: Random, chronic: Sequence[str] | None) -> list[str]:
    """An admission's conditions. The chronic ones are drawn too unless they are given."""
    present = list(chronic or [])
    for code, condition in CONDITIONS.items():
        raised = [rate for cause, rate in condition.get("with", {}).items() if cause in present]
        settled = chronic is not None and condition.get("chronic")
        if not settled and random.random() < max([condition["rate"], *raised]):
            present.append(code)
    return present


def _billed(random: Random, present: Sequence[str]) -> list[tuple[str, int]]:
    if random.random() < 0.02:  # an admission from before ICD-10
        return [("4019", 9)]
    codes = [c for c in CONDITIONS if random.random() < (1 - MISSED if c in present else SPURIOUS)]
    repeated = codes[:1] if random.random() < 0.01 else []
    return [(code, 10) for code in codes + repeated]


def _notes(random: Random, present: Sequence[str]) -> list[tuple[str, str]]:
    if random.random() < 0.02:
        return []
    late = _some(random, present[-1:], "names", 0.04)
    addenda = [("AD", f"Addendum:\nThe diagnoses also include {name}.\n") for name in late]
    return [("DS", invent_note(random, present[: len(present) - len(late)])), *addenda]


def _some(random: Random, codes: Sequence[str], key: str, share: float) -> list[str]:
    choices = [CONDITIONS[code].get(key) for code in codes]
    return [random.choice(options) for options in choices if options and random.random() < share]


def _masked(random: Random, text: str) -> str:
    """De-identification sometimes takes a clinical word for a name."""
    return " ".join("___" if word.isalpha() and random.random() < 0.01 else word for word in text.split(" "))


def _wrapped(text: str) -> str:
    return "\n".join(" \n".join(textwrap.wrap(line, 64)) for line in text.split("\n"))


def _write(path: Path, header: list[str], rows: Iterable[list[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(text.getvalue().encode(), mtime=0))
