"""The base of whatever one stage writes and another reads."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, TypeAdapter

from icdlab.files.atomic import write_json

# A figure that may be undefined. JSON has no NaN, so that becomes None.
Number = Annotated[float | None, AfterValidator(lambda value: value if value is None or math.isfinite(value) else None)]


class Record(BaseModel):
    """Frozen, and stored as JSON. A field that is added later needs a default, so that older files still open."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.model_validate_json(path.read_bytes())

    @classmethod
    def read_list(cls, path: Path) -> list[Self]:
        return TypeAdapter(list[cls]).validate_json(path.read_bytes())  # type: ignore[valid-type]

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def write(self, path: Path, indent: int | None = 1) -> None:
        write_json(path, self.as_json(), indent)

    def replace(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def write_list(path: Path, records: Sequence[Record]) -> None:
    write_json(path, [record.as_json() for record in records])
