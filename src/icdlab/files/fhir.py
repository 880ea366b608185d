"""FHIR's DocumentReference, alone or in Bundles, as the rows of a table of notes."""

import re
from collections.abc import Iterator
from typing import Any

from icdlab.errors import IcdlabError
from icdlab.files.documents import text_of_base64

Resource = dict[str, Any]
WITHDRAWN = "icdlab_withdrawn"  # a column that says why a row is no note
PREFERRED_TYPES = ("text/plain", "html", "rtf", "wordprocessingml", "xml")


def as_rows(records: Iterator[tuple[int, Resource]], name: str) -> Iterator[tuple[int, Resource]]:
    """Records that are not FHIR's pass as they are."""
    has_resources = has_rows = False
    for number, record in records:
        if "resourceType" not in record or isinstance(record.get("text"), str):  # a resource's `text` is an object
            has_rows = True
            yield number, record
            continue
        has_resources = True
        try:
            for row in _rows(record, f"{name}, record {number}"):
                has_rows = True
                yield number, row
        except AttributeError, KeyError, IndexError, TypeError:
            raise IcdlabError(f"{name}, record {number}: it is not laid out as FHIR prescribes") from None
    if has_resources and not has_rows:
        raise IcdlabError(f"{name} holds FHIR resources, but no DocumentReference; name only the file that does")


def _rows(resource: Resource, place: str) -> Iterator[Resource]:
    entries = list(_entries({"resource": resource}))
    binaries = {_id(entry): entry["resource"] for entry in entries if entry["resource"]["resourceType"] == "Binary"}
    for number, entry in enumerate(entries, 1):
        document = entry["resource"]
        if document["resourceType"] != "DocumentReference":
            continue
        context = document.get("context") or {}  # in R5 it is the list of encounters itself
        encounters = context if isinstance(context, list) else context.get("encounter") or []
        encounter = encounters if isinstance(encounters, dict) else next(iter(encounters), {})  # STU3 has one
        row = {"id": _id(entry), "encounter": _target(encounter), "date": document.get("date")}
        row |= {"patient_id": _target(document["subject"])} if "subject" in document else {}
        statuses = {document.get("status"), document.get("docStatus")}
        if withdrawn := statuses & {"entered-in-error", "superseded"}:
            yield row | {"text": "", WITHDRAWN: f"marked as {min(withdrawn)}"}
        else:
            yield row | {"text": _text(document, binaries, place + f", entry {number}" * (document is not resource))}


def _entries(entry: Resource) -> Iterator[Resource]:
    if entry.get("resource", {}).get("resourceType") == "Bundle":
        for inner in entry["resource"].get("entry", []):
            yield from _entries(inner)
    elif "resource" in entry:
        yield entry


def _id(entry: Resource) -> str:
    return entry["resource"].get("id") or _last_part(entry.get("fullUrl", ""))


def _target(reference: Resource) -> str:
    return _last_part(reference.get("reference", "")) or reference.get("identifier", {}).get("value", "")


def _last_part(address: str) -> str:
    """`p1`, of `Patient/p1`, `https://host/Patient/p1/_history/2` or `urn:uuid:p1`."""
    return re.split(r"[/#]", address.partition("/_history/")[0].removeprefix("urn:uuid:"))[-1]


def _text(document: Resource, binaries: dict[str, Resource], place: str) -> str:
    """Attachments of several types are one note in several formats, and those of one type are its parts."""
    binaries = binaries | {own.get("id"): own for own in document.get("contained", [])}
    by_type: dict[str, list[str | None]] = {}
    for attachment in (content["attachment"] for content in document["content"]):
        binary = binaries.get(_last_part(attachment.get("url", "")), {})
        kind = (attachment.get("contentType") or binary.get("contentType") or "").partition(";")[0].lower()
        by_type.setdefault(kind, []).append(attachment.get("data") or binary.get("data"))
    whole = [kind for kind, parts in by_type.items() if all(parts)]
    if not whole:
        raise IcdlabError(f"{place}: the attachment has no `data`, and icdlab follows no `url`; export it inline")
    best = next((kind for wanted in PREFERRED_TYPES for kind in whole if wanted in kind), whole[0])
    return "\n\n".join(text_of_base64(str(part), f"{place}: the attachment") for part in by_type[best])
