"""Ask, run, report."""

import asyncio
import functools
import inspect
import logging
import os
import time
from collections.abc import Callable, Collection, Mapping
from contextvars import ContextVar
from typing import Any, Literal, ParamSpec, TypeVar, cast, overload

from ._decision import Decision
from ._errors import AmbitError, NotPermitted, Unreachable
from ._session import Session
from ._transport import Transport
from ._values import arguments_of, dumps

P = ParamSpec("P")
R = TypeVar("R")
Outcome = Literal["completed", "failed"]

_log = logging.getLogger("ambit_client")
_LONGEST_RESULT = 1 << 20
_PAUSE_SECONDS = 1.0


class Ambit:
    """One agent's connection. It can be shared between threads and tasks."""

    def __init__(
        self, url: str | None = None, token: str | None = None, *, timeout: float = 70
    ) -> None:
        """The defaults are AMBIT_URL and AMBIT_TOKEN. `timeout` must outlast `holds.wait`."""
        url = url or os.environ.get("AMBIT_URL") or "http://127.0.0.1:7420"
        self._transport = Transport(url, timeout)
        self._own_token = (token or os.environ.get("AMBIT_TOKEN", "")).strip()
        if not self._own_token:
            raise ValueError("pass the agent's token, or set AMBIT_TOKEN")
        self._session_token: ContextVar[str] = ContextVar("ambit_session_token")

    def ask(self, tool: str, arguments: Mapping[str, Any]) -> Decision:
        """A held call lingers for the policy's `holds.wait`. Ask again to claim it."""
        answer = self._post("/v1/permits", {"tool": tool, "arguments": dict(arguments)})
        return _decision(answer)

    def report(self, permit: str, outcome: Outcome, result: object = None) -> Decision:
        body = {"permit": permit, "outcome": outcome, "result": result}
        return _decision(self._post("/v1/permits/report", body))

    def session(self, queue: str | None = None, *, level: str | None = None) -> Session:
        """Takes the oldest waiting task, for `with` or `async with`. LookupError if none waits."""
        body = dumps({"queue": queue, "level": level})
        opened = self._transport.post("/v1/sessions/claim", self._own_token, body)
        if opened is None:
            raise LookupError("no task is waiting")
        return Session(self._transport, self._session_token, opened)

    @overload
    def tool(self, function: Callable[P, R], /) -> Callable[P, R]: ...

    @overload
    def tool(
        self, /, *, name: str | None = None, omit: Collection[str] = (), wait: float = 0
    ) -> Callable[[Callable[P, R]], Callable[P, R]]: ...

    def tool(
        self,
        function: Callable[P, R] | None = None,
        /,
        *,
        name: str | None = None,
        omit: Collection[str] = (),
        wait: float = 0,
    ) -> Callable[P, R] | Callable[[Callable[P, R]], Callable[P, R]]:
        """Makes a function run only with a permit, and raise NotPermitted without one.

        `name` is the tool's in the policy, by default the function's. `omit` names parameters that
        are not arguments, such as `self`. A held call is asked for again for `wait` seconds.
        """

        def decorate(function: Callable[P, R]) -> Callable[P, R]:
            omitted = {omit} if isinstance(omit, str) else omit
            return self._govern(function, name or function.__name__, omitted, wait)

        return decorate(function) if function else decorate

    def _govern(
        self, function: Callable[P, R], name: str, omit: Collection[str], wait: float
    ) -> Callable[P, R]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator does its work after it returns, so it cannot be a tool")
        signature = inspect.signature(function)

        # An interruption or a cancellation is not reported, since the effect may have happened.
        @functools.wraps(function)
        def governed(*args: P.args, **kwargs: P.kwargs) -> R:
            arguments, until = arguments_of(signature, args, kwargs, omit), time.monotonic() + wait
            while (permit := self._permit(name, arguments, until)) is None:
                time.sleep(_PAUSE_SECONDS)
            try:
                result = function(*args, **kwargs)
            except Exception as error:
                self._tell(permit, "failed", repr(error))
                raise
            self._tell(permit, "completed", result)
            return result

        @functools.wraps(function)
        async def governed_async(*args: P.args, **kwargs: P.kwargs) -> Any:
            arguments, until = arguments_of(signature, args, kwargs, omit), time.monotonic() + wait
            while (permit := await asyncio.to_thread(self._permit, name, arguments, until)) is None:
                await asyncio.sleep(_PAUSE_SECONDS)
            try:
                result = await cast(Any, function(*args, **kwargs))
            except Exception as error:
                await asyncio.to_thread(self._tell, permit, "failed", repr(error))
                raise
            await asyncio.to_thread(self._tell, permit, "completed", result)
            return result

        is_async = inspect.iscoroutinefunction(function)
        return cast(Callable[P, R], governed_async) if is_async else governed

    def _permit(self, tool: str, arguments: Mapping[str, Any], until: float) -> str | None:
        """None if it is worth asking again."""
        decision = self.ask(tool, arguments)
        if decision.permit or (decision.status == "held" and time.monotonic() < until):
            return decision.permit
        raise NotPermitted(decision)

    def _tell(self, permit: str, outcome: Outcome, result: object) -> None:
        """Never raises: the function has run, and its caller must get what it gave."""
        try:
            is_small = len(dumps(result)) <= _LONGEST_RESULT
        except (TypeError, ValueError, RecursionError):
            is_small = False
        try:
            self.report(permit, outcome, result if is_small else None)
        except AmbitError as error:
            _log.warning("Ambit was not told that a call has %s: %s", outcome, error)

    def _post(self, path: str, body: object) -> Any:
        return self._transport.post(path, self._session_token.get(self._own_token), dumps(body))


def _decision(answer: Any) -> Decision:
    if not isinstance(answer, dict) or "status" not in answer:
        raise Unreachable("the server answered, and not as Ambit does")
    return Decision.from_json(answer)
