"""Records the results of pytest, as a plugin that needs no option and no entry point."""

from __future__ import annotations

import os
from fnmatch import fnmatch
from typing import TYPE_CHECKING, Any

from glm_crew_session import Session

if TYPE_CHECKING:
    from collections.abc import Callable, Generator, Iterable
    from pathlib import Path

INTERRUPTED = 2
NO_TESTS = 5


def attach(config_module: Any) -> None:
    manager = config_module.PytestPluginManager
    consider_env = manager.consider_env

    def register(self: Any) -> None:
        session = Session.claim()
        if session is not None:
            self.register(Recorder(session))
            knows_paths = hasattr(config_module, "Stash")
            if session.selection is not None and knows_paths:
                self.register(FileFilter(set(session.selection)))
        consider_env(self)

    manager.consider_env = register


def wrapper(hook: Callable[..., Any]) -> Callable[..., Any]:
    """As `pytest.hookimpl(hookwrapper=True)`, which cannot be imported while pytest loads."""
    vars(hook)["pytest_impl"] = {"hookwrapper": True}
    return hook


def add_neighbours(config: Any, files: Iterable[str]) -> None:
    """Where `testpaths` names files, an exam can only lie beside them."""
    if config.option.file_or_dir:
        return
    named = {os.path.abspath(path) for path in config.args if os.path.isfile(path)}
    folders = {os.path.dirname(path) for path in named}
    patterns = config.getini("python_files")
    for file in sorted(set(files) - named):
        folder, name = os.path.split(file)
        is_test = any(fnmatch(name, pattern) for pattern in patterns)
        if is_test and folder in folders and os.path.isfile(file):
            config.args = [*config.args, file]


class FileFilter:
    """Saves importing the files that are not selected. It needs pytest 7."""

    def __init__(self, files: set[str]) -> None:
        self.files = files

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        if collection_path.is_dir() or collection_path.name == "__init__.py":
            return None
        return None if str(collection_path) in self.files else True


class Recorder:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.root = ""
        self.files: dict[str, str] = {}
        self.running: dict[str, tuple[str, str]] = {}
        self.finished = 0
        self.complete = False
        self.would_interrupt = False
        self.collection_failed = False

    @wrapper
    def pytest_load_initial_conftests(
        self, early_config: Any
    ) -> Generator[None, Any, None]:
        if self.session.selection is not None:
            early_config.known_args_namespace.cov_source = []
        outcome = yield
        if outcome.excinfo is None:
            return
        error = outcome.excinfo[1]
        cause = error.__cause__ or error
        file = str(getattr(error, "path", "conftest.py"))
        self.session.broken(file, f"{type(cause).__name__}: {cause}")

    @wrapper
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        self.root = str(getattr(config, "rootpath", None) or config.rootdir)
        option = config.option
        option.maxfail = 1 if self.session.fail_fast else 0
        if self.session.fail_fast:
            # Nobody reads these tracebacks, which take longer to lay out than most tests to run.
            option.tbstyle = "native"
        self.would_interrupt = not option.continue_on_collection_errors
        option.continue_on_collection_errors = True
        if self.session.selection is not None:
            add_neighbours(config, self.session.selection)
            if getattr(option, "numprocesses", None):
                # The workers of xdist would not see the selection.
                option.numprocesses = 0
        yield
        self.session.end(self.complete)

    def pytest_collectreport(self, report: Any) -> None:
        file, name = self.locate(report.nodeid)
        if report.failed:
            self.collection_failed = True
            self.session.broken(file, str(report.longrepr))
        elif report.skipped:
            self.session.test(file, name or "(module)", "skipped", message_of(report))

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        for item in items:
            self.files[item.nodeid] = str(getattr(item, "path", None) or item.fspath)
        items[:] = [
            item for item in items if self.session.selects(*self.locate(item.nodeid))
        ]

    @wrapper
    def pytest_runtestloop(self, session: Any) -> Generator[None, Any, None]:
        if not self.session.takes_turn():
            session.items[:] = []
        yield

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self.session.enter(*self.locate(nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        known = self.running.get(report.nodeid, ("", ""))[0]
        is_subtest = hasattr(report, "context")
        if report.failed and known != "failed":
            self.running[report.nodeid] = ("failed", message_of(report))
        elif known or is_subtest:
            pass
        elif report.skipped:
            self.running[report.nodeid] = ("skipped", message_of(report))
        elif report.passed and report.when == "call":
            self.running[report.nodeid] = ("passed", "")

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.session.enter()
        if nodeid in self.running:
            self.finished += 1
            self.session.test(*self.locate(nodeid), *self.running.pop(nodeid))

    def pytest_sessionfinish(self, session: Any, exitstatus: int) -> None:
        # A test that crashed a worker of xdist has a report but no finish.
        for nodeid in list(self.running):
            self.pytest_runtest_logfinish(nodeid)
        ended_normally = exitstatus in (0, 1, NO_TESTS)
        self.complete = ended_normally and self.finished >= session.testscollected
        if self.collection_failed and self.would_interrupt:
            session.exitstatus = INTERRUPTED
        elif exitstatus == NO_TESTS and self.session.selection is not None:
            session.exitstatus = 0

    def locate(self, nodeid: str) -> tuple[str, str]:
        path, _, name = nodeid.partition("::")
        # xdist adds a test's group to its name, and a narrowed run has no xdist.
        if name.rfind("@") > name.rfind("]"):
            name = name.rpartition("@")[0]
        return self.files.get(nodeid) or os.path.join(self.root, path), name


def message_of(report: Any) -> str:
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[-1])
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longrepr)
