"""Lets Ambit govern tools that run in this process: ask, run, report."""

from ._client import Ambit
from ._decision import Decision
from ._errors import AmbitError, NotPermitted, Refused, Unreachable
from ._session import Session

__all__ = ["Ambit", "AmbitError", "Decision", "NotPermitted", "Refused", "Session", "Unreachable"]
