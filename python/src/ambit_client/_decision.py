"""What Ambit says of a call."""

from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class Decision:
    """The tool may run if, and only if, there is a `permit`."""

    status: str
    call_id: str | None
    reason: str | None
    tier: str | None
    rule: str | None
    message: str | None
    advice: str | None
    """What to tell the model, when there is no permit."""
    permit: str | None = field(repr=False)

    @classmethod
    def from_json(cls, body: dict[str, Any]) -> Self:
        return cls(
            status=body["status"],
            call_id=body.get("callId"),
            reason=body.get("reason"),
            tier=body.get("tier"),
            rule=body.get("rule"),
            message=body.get("message"),
            advice=body.get("advice"),
            permit=body.get("permit"),
        )
