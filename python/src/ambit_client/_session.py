"""A session on a task, as a context manager."""

import asyncio
from contextvars import ContextVar, Token
from types import TracebackType
from typing import Any, Literal, Self

from ._errors import AmbitError, Refused
from ._transport import Transport
from ._values import dumps

Ending = Literal["completed", "declined", "stopped", "failed"]


class Session:
    """While its block runs, tools are called with its token. Leaving the block ends it."""

    def __init__(
        self, transport: Transport, current: ContextVar[str], opened: dict[str, Any]
    ) -> None:
        self.id: str = opened["sessionId"]
        self.token: str = opened["token"]
        self.packet: dict[str, Any] = opened["packet"]
        """The task, its facts, and what the session may do."""
        self._transport, self._current = transport, current
        self._entered: list[Token[str]] = []
        self._has_ended = False

    def end(self, state: Ending = "completed", reason: str | None = None) -> None:
        """Any state but `completed` needs a reason."""
        body = dumps({"state": state, "reason": reason})
        self._transport.post(f"/v1/sessions/{self.id}/end", self.token, body)
        self._has_ended = True

    def __enter__(self) -> Self:
        self._entered.append(self._current.set(self.token))
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._current.reset(self._entered.pop())
        self._leave(error)

    async def __aenter__(self) -> Self:
        return self.__enter__()

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._current.reset(self._entered.pop())
        await asyncio.to_thread(self._leave, error)

    def _leave(self, error: BaseException | None) -> None:
        if self._has_ended:
            return
        if error is not None:
            self._fail(error)
            return
        try:
            self.end()
        except Refused as refusal:
            # Otherwise the task would stay taken until the session expires.
            self._fail(refusal)
            raise

    def _fail(self, error: BaseException) -> None:
        try:
            self.end("failed", ascii(error)[:2000])
        except AmbitError as unended:
            error.add_note(f"Its Ambit session was not ended by this: {unended}")
