"""Whichever of these a tool raises, its function has not run."""

from ._decision import Decision


class AmbitError(Exception):
    """The base of the others."""


class NotPermitted(AmbitError):
    """The call is held, denied, or a repeat. Its text is meant for the model."""

    def __init__(self, decision: Decision) -> None:
        super().__init__(decision)
        self.decision = decision

    def __str__(self) -> str:
        return self.decision.advice or self.decision.status


class Refused(AmbitError):
    """The request itself was refused. `code` is one of the REST API's."""

    def __init__(self, status: int, code: str, detail: str) -> None:
        super().__init__(status, code, detail)
        self.status, self.code, self.detail = status, code, detail

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


class Unreachable(AmbitError):
    """No answer came, or none that is Ambit's."""
