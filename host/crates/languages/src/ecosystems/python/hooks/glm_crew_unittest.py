"""Records the results of unittest's text runner, which Django's runner uses too."""

from __future__ import annotations

import os
import re
import sys
from typing import TYPE_CHECKING, Any

from glm_crew_session import Session

if TYPE_CHECKING:
    from collections.abc import Iterator

OUTCOMES = {
    "addSuccess": "passed",
    "addError": "failed",
    "addFailure": "failed",
    "addUnexpectedSuccess": "failed",
    "addSubTest": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def attach(runner_module: Any) -> None:
    run = runner_module.TextTestRunner.run

    def record(runner: Any, suite: Any) -> Any:
        session = Session.claim()
        if session is None:
            return run(runner, suite)
        recorder = Recorder(session, suite)
        if not session.takes_turn():
            suite = sys.modules["unittest"].TestSuite()
        make_result = runner._makeResult
        runner._makeResult = lambda: recorder.watch(make_result())
        runner.failfast = session.fail_fast
        try:
            return run(runner, suite)
        finally:
            del runner._makeResult
            recorder.end()

    runner_module.TextTestRunner.run = record


class Recorder:
    def __init__(self, session: Session, suite: Any) -> None:
        self.session = session
        # Tests may change the working folder, and a suite forgets each test that it has run.
        self.folder = os.getcwd()
        self.narrow(suite)
        self.waiting = {test.id(): self.locate(test) for test in tests_in(suite)}
        self.running: dict[str, tuple[str, str]] = {}

    def narrow(self, suite: Any) -> bool:
        # Django's `--parallel` keeps its tests there.
        for part in getattr(suite, "subsuites", ()):
            self.narrow(part)
        if not hasattr(suite, "_tests"):
            return not hasattr(suite, "id") or self.session.selects(*self.locate(suite))
        suite._tests[:] = [test for test in suite._tests if self.narrow(test)]
        return True

    def locate(self, test: Any) -> tuple[str, str]:
        kind = type(test)
        if kind.__module__ == "unittest.loader":
            return self.module_file(test._testMethodName), "(module)"
        if hasattr(test, "_dt_test"):
            return os.path.join(self.folder, test._dt_test.filename or ""), test.id()
        file = (
            getattr(sys.modules.get(kind.__module__), "__file__", None)
            or kind.__module__
        )
        name = test.id().replace(f"{kind.__module__}.{kind.__qualname__}.", "", 1)
        return os.path.normpath(
            os.path.join(self.folder, file)
        ), f"{kind.__qualname__}::{name}"

    def module_file(self, module: str) -> str:
        relative = module.replace(".", os.sep) + ".py"
        for folder in sys.path:
            path = os.path.normpath(os.path.join(self.folder, folder, relative))
            if os.path.exists(path):
                return path
        return module

    def watch(self, result: Any) -> Any:
        for method in (*OUTCOMES, "startTest", "stopTest"):
            if hasattr(result, method):
                setattr(result, method, self.listener(method, getattr(result, method)))
        return result

    def listener(self, method: str, original: Any) -> Any:
        def listen(test: Any, *details: Any, **named: Any) -> Any:
            if method == "startTest":
                self.session.enter(*self.waiting.get(test.id(), ()))
            elif method == "stopTest":
                self.session.enter()
                self.finish(test)
            elif method != "addSubTest" or (details and details[-1] is not None):
                self.note(
                    test, OUTCOMES[method], describe(details[-1]) if details else ""
                )
            return original(test, *details, **named)

        return listen

    def note(self, test: Any, outcome: str, message: str) -> None:
        if type(test).__name__ == "_ErrorHolder":
            self.note_fixture(test.id(), outcome, message)
            return
        # A skipped subtest is reported in place of its test.
        name = test.test_case.id() if type(test).__name__ == "_SubTest" else test.id()
        if self.running.get(name, ("", ""))[0] != "failed":
            self.running[name] = (outcome, message)

    def note_fixture(self, description: str, outcome: str, message: str) -> None:
        """Gives the outcome of `setUpClass (module.Class)` to the tests that it blocked."""
        scope = re.sub(r".*\((.*)\)", r"\1.", description)
        blocked = [name for name in self.waiting if name.startswith(scope)]
        for name in blocked:
            self.session.test(*self.waiting.pop(name), outcome, message)
        if not blocked and outcome == "failed":
            self.session.broken(description, message)

    def finish(self, test: Any) -> None:
        if test.id() not in self.running:
            return
        outcome, message = self.running.pop(test.id())
        file, name = self.waiting.pop(test.id(), self.locate(test))
        if name == "(module)" and outcome == "failed":
            self.session.broken(file, message)
        else:
            self.session.test(file, name, outcome, message)

    def end(self) -> None:
        self.session.end(complete=not self.waiting)


def tests_in(suite: Any) -> Iterator[Any]:
    if hasattr(suite, "id"):
        yield suite
    elif hasattr(suite, "__iter__"):
        for test in suite:
            yield from tests_in(test)


def describe(detail: Any) -> str:
    if not isinstance(detail, tuple):
        return str(detail)
    try:
        return f"{detail[0].__name__}: {detail[1]}"
    except Exception:  # noqa: BLE001 - A test's exception may fail to print in any way.
        return "an exception that cannot be printed"
