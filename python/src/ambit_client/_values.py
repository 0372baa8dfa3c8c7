"""Python's values as JSON, with nothing lost that a rule might read."""

import dataclasses
import inspect
import json
from collections.abc import Collection, Mapping
from datetime import date, time
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID


def dumps(value: object) -> str:
    return json.dumps(value, allow_nan=False, default=_plain)


def _plain(value: object) -> object:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | PurePath | UUID):
        return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    # Agent frameworks pass Pydantic models.
    if callable(dump := getattr(value, "model_dump", None)):
        return dump(mode="json")
    raise TypeError(f"Ambit cannot judge a {type(value).__name__}; name its parameter in `omit`")


def arguments_of(
    signature: inspect.Signature,
    args: tuple[Any, ...],
    kwargs: Mapping[str, Any],
    omit: Collection[str],
) -> dict[str, Any]:
    """By name, with defaults filled in, since those are what the function will act on."""
    bound = signature.bind(*args, **kwargs)
    bound.apply_defaults()
    arguments: dict[str, Any] = {}
    for name, value in bound.arguments.items():
        is_rest = signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
        more = value if is_rest else {name: value}
        if twice := arguments.keys() & more.keys():
            raise TypeError(f"two arguments are named {min(twice)}")
        arguments |= more
    return {name: value for name, value in arguments.items() if name not in omit}
