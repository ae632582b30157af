"""One run of a test runner, written as the events that `events.rs` reads."""

from __future__ import annotations

import builtins
import json
import os

# Tests mock and fake the file system, so the real functions are bound before any test runs.
from os import getpid, write


class Session:
    def __init__(self, run: str) -> None:
        self.fail_fast = os.path.exists(os.path.join(run, "fail-fast"))
        self.selection = read_selection(os.path.join(run, "selection"))
        self._run = run
        self._encode = json.JSONEncoder().encode
        self._is_round = False
        self._open("")

    def _open(self, prefix: str) -> None:
        self._process = getpid()
        name = f"{prefix}{os.urandom(8).hex()}.events"
        flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
        self._file = os.open(os.path.join(self._run, "out", name), flags, 0o600)

    @staticmethod
    def claim() -> Session | None:
        """Starts a session, unless this runner was itself started by a test."""
        run = os.environ.pop("GLM_CREW_TEST_RUN", None)
        return Session(run) if run else None

    def selects(self, file: str, name: str) -> bool:
        if self.selection is None:
            return True
        names = self.selection.get(file, set())
        return "" in names or name.partition("[")[0] in names

    def takes_turn(self) -> bool:
        """Whether this process is to run the tests. In a run of rounds, only its forks are."""
        rounds = vars(builtins).get("__glm_crew_rounds__")
        if rounds is None:
            return True
        number = rounds.fork_each()
        if number is not None:
            self._is_round = True
            self._open(f"round-{number}-")
        return self._is_round

    def enter(self, *place: str) -> None:
        """Takes the file and the name of the test that starts, or nothing as it ends."""
        record = vars(builtins).get("__glm_crew_reach__")
        if record is not None:
            record.enter(*place)

    def test(self, file: str, name: str, outcome: str, message: str) -> None:
        self._emit(
            event="test", file=file, name=name, outcome=outcome, message=message[:2000]
        )

    def broken(self, file: str, message: str) -> None:
        kinds = ("SyntaxError", "IndentationError", "TabError")
        lines = message.strip().splitlines() or [""]
        last = lines[-1][1:].strip() if lines[-1].startswith("E ") else lines[-1]
        self._emit(
            event="broken",
            file=file,
            message=last[:2000],
            syntax=last.startswith(kinds),
        )

    def end(self, complete: bool) -> None:
        self._emit(event="end", complete=complete)
        if self._is_round:
            os._exit(0)
        os.close(self._file)
        os.environ["GLM_CREW_TEST_RUN"] = self._run

    def _emit(self, **event: object) -> None:
        if getpid() != self._process:
            return
        # A lone surrogate is not valid in JSON text.
        for key, value in event.items():
            if isinstance(value, str):
                event[key] = value.encode(errors="replace").decode()
        try:
            write(self._file, self._encode(event).encode() + b"\n")
        except OSError:
            # A test closed the file. The missing end then marks the results as incomplete.
            return


def read_selection(path: str) -> dict[str, set[str]] | None:
    """The chosen names in each file, where the empty name stands for all."""
    if not os.path.exists(path):
        return None
    selection: dict[str, set[str]] = {}
    with open(path, encoding="utf-8") as lines:
        for line in lines:
            file, _, name = line.rstrip("\n").partition("\t")
            selection.setdefault(file, set()).add(name)
    return selection
