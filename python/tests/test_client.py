"""The package against a real `ambit serve`. AMBIT_BINARY names the binary."""

import asyncio
import inspect
import json
import os
import socket
import tempfile
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from ambit_client import Ambit, NotPermitted, Refused, Unreachable

from served import Served, serve

POLICY = {
    "people": {"dana": {"roles": ["owner", "operator", "approver", "auditor", "dispatcher"]}},
    "tools": {
        "look": {"tier": "read", "run_by": "caller"},
        "note": {"tier": "draft", "run_by": "caller"},
        "refund": {"tier": "external", "run_by": "caller"},
    },
    "rules": [
        {
            "name": "cap",
            "tools": ["refund"],
            "require": "args.amount <= 100",
            "message": "Too much.",
        }
    ],
    "task_types": {"chase": {"tools": ["note"], "attempts": 1}},
    "agents": {
        "clerk": {"tools": ["look", "note", "refund"], "task_types": ["chase"], "standing": True}
    },
    "holds": {"wait": "0s"},
}


class ClientTest(unittest.TestCase):
    server: Served
    dana: str
    ambit: Ambit

    @classmethod
    def setUpClass(cls) -> None:
        stack = cls.enterClassContext(ExitStack())
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cls.server = stack.enter_context(serve(Path(os.environ["AMBIT_BINARY"]), folder, POLICY))
        cls.dana = cls.server.cli("token", "dana")
        cls.ambit = Ambit(cls.server.url, cls.server.cli("token", "clerk"))

    def as_dana(self, *words: str) -> Any:
        return json.loads(self.server.cli(*words, "--json", token=self.dana))

    def last_call(self) -> Any:
        return self.as_dana("why", self.as_dana("calls", "-n", "1")["items"][0]["callId"])["call"]

    def new_task(self) -> str:
        task = {"taskType": "chase", "subject": "s", "objective": "o"}
        return self.ambit._transport.post("/v1/tasks", self.dana, json.dumps(task))["taskId"]

    def test_what_the_function_acts_on_is_what_is_recorded(self) -> None:
        @dataclass
        class Line:
            price: Decimal

        class Desk:
            @self.ambit.tool(name="note", omit="self")
            def write(self, line: Line, urgent: bool = False, **more: int) -> str:
                """Writes a note."""
                return "written"

        self.assertEqual(Desk().write(Line(Decimal("1.10")), copies=2), "written")
        call = self.last_call()
        wanted = {"line": {"price": "1.10"}, "urgent": False, "copies": 2}
        self.assertEqual(call["arguments"], wanted)
        self.assertEqual((call["status"], call["runByCaller"]), ("completed", True))
        self.assertEqual(call["result"]["structuredContent"], "written")
        self.assertEqual(Desk.write.__doc__, "Writes a note.")

    def test_a_denied_function_does_not_run_and_the_model_is_told_why(self) -> None:
        @self.ambit.tool
        def refund(amount: int) -> None:
            self.fail("it ran")

        with self.assertRaisesRegex(NotPermitted, "Too much") as raised:
            refund(101)
        self.assertEqual(raised.exception.decision.rule, "cap")

    def test_one_approval_lets_one_of_many_repeats_run(self) -> None:
        runs, may_end = [], threading.Event()

        @self.ambit.tool
        def refund(amount: int) -> None:
            runs.append(amount)
            may_end.wait(60)

        with self.assertRaises(NotPermitted) as raised:
            refund(7)
        self.as_dana("approve", str(raised.exception.decision.call_id), "--yes")
        with ThreadPoolExecutor(8) as pool:
            repeats = [pool.submit(refund, 7) for _ in range(8)]
            while sum(repeat.done() for repeat in repeats) + len(runs) < 8:
                time.sleep(0.01)
            may_end.set()
        self.assertEqual(runs, [7])

    def test_an_async_function_waits_for_its_approval(self) -> None:
        @self.ambit.tool(wait=60)
        async def refund(amount: int) -> int:
            return amount

        async def story() -> int:
            waiting = asyncio.create_task(refund(8))
            while not (held := [it for it in self.holds() if it["arguments"] == {"amount": 8}]):
                await asyncio.sleep(0.01)
            self.as_dana("approve", held[0]["callId"], "--yes")
            return await waiting

        self.assertTrue(inspect.iscoroutinefunction(refund))
        self.assertEqual(asyncio.run(story()), 8)

    def holds(self) -> Any:
        return self.as_dana("holds")["items"]

    def test_an_exception_is_a_failure_and_an_interruption_is_left_in_doubt(self) -> None:
        @self.ambit.tool(name="note", omit=["error"])
        def note(text: str, error: BaseException) -> None:
            raise error

        for error, status in [(KeyError("k"), "failed"), (KeyboardInterrupt(), "running")]:
            with self.assertRaises(type(error)):
                note(status, error)
            self.assertEqual(self.last_call()["status"], status)

    def test_an_argument_that_cannot_be_judged_stops_the_call_and_a_result_does_not(self) -> None:
        @self.ambit.tool
        def look(at: object) -> object:
            return socket

        with self.assertRaisesRegex(TypeError, "omit"):
            look(object())
        self.assertIs(look("x"), socket)
        self.assertEqual(self.last_call()["status"], "completed")

    def test_nothing_runs_without_ambit(self) -> None:
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            nowhere = Ambit(f"http://127.0.0.1:{closed.getsockname()[1]}", "token")
            for ambit, error in [(nowhere, Unreachable), (Ambit(self.server.url, "x"), Refused)]:
                with self.assertRaises(error):
                    ambit.tool(name="look")(lambda: self.fail("it ran"))()
        with self.assertRaisesRegex(ValueError, "in the clear"):
            Ambit("http://ambit.example", "token")

    def test_a_sessions_block_makes_its_calls_and_ends_it(self) -> None:
        note = self.ambit.tool(name="note")(lambda text: text)
        task = self.new_task()
        with self.ambit.session() as session:
            note("inside")
            self.assertEqual(self.last_call()["sessionId"], session.id)
        note("outside")
        self.assertIsNone(self.last_call()["taskId"])
        self.assertEqual(self.state_of(task), "completed")
        with self.assertRaises(LookupError):
            self.ambit.session()

    def test_an_exception_fails_the_session_and_leaves_its_task_owed(self) -> None:
        @self.ambit.tool
        async def look() -> None:
            self.fail("it is not in the packet")

        async def story() -> None:
            async with self.ambit.session():
                await look()

        task = self.new_task()
        with self.assertRaises(NotPermitted):
            asyncio.run(story())
        self.assertEqual(self.state_of(task), "needs_person")

    def state_of(self, task: str) -> str:
        return next(it["state"] for it in self.as_dana("tasks")["items"] if it["taskId"] == task)
