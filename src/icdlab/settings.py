"""The base of all settings: frozen, and strict about unknown keys."""

from collections.abc import Collection, Mapping
from typing import Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, TypeAdapter, ValidationError

from icdlab.errors import IcdlabError

Sensitivity = Literal["restricted", "open", "synthetic"]


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


def one_of(choices: Collection[str]) -> AfterValidator:
    """For a setting that names an entry of a table."""

    def check(name: str) -> str:
        if name not in choices:
            raise ValueError(f"choose from {', '.join(choices)}")
        return name

    return AfterValidator(check)


def parse(kind: Any, values: Any, where: str) -> Any:
    """Validate `values`, or raise one message that names each bad key under `where`."""
    try:
        return TypeAdapter(kind).validate_python({} if values is None else values)
    except ValidationError as error:
        problems = []
        for problem in error.errors(include_input=False):
            key = ".".join([where, *map(str, problem["loc"])]).replace(".yaml.", ".yaml: ")
            unknown = problem["type"] == "extra_forbidden"
            reason = "no such setting; docs/settings.md lists them" if unknown else problem["msg"]
            problems.append(f"{key}: {reason.removeprefix('Value error, ')}")
        raise IcdlabError("; ".join(problems)) from None


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` laid over it, nested mappings key by key."""
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if nested else value
    return merged


def nested(dotted: Mapping[str, Any]) -> dict[str, Any]:
    """{"a.b": 1} to {"a": {"b": 1}}."""
    result: dict[str, Any] = {}
    for key, value in dotted.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        result = merge(result, value)
    return result


def flat(values: Mapping[str, Any]) -> dict[str, Any]:
    """{"a": {"b": 1}} to {"a.b": 1}."""
    result: dict[str, Any] = {}
    for key, value in values.items():
        inner = flat(value) if isinstance(value, Mapping) else None
        result |= {str(key): value} if inner is None else {f"{key}.{name}": own for name, own in inner.items()}
    return result
