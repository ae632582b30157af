"""Keeps a runner warm: once it has loaded the tests, a fork of it runs them on each mutant.

A fork gives the changed functions their other code. That equals a new start only if none of them
has run yet and nothing else in the file differs, so any other round is left out.
"""

from __future__ import annotations

import ast
import builtins
import gc
import json
import os
import select
import signal
import sys
import time
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, FunctionType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterator

    Swaps = list[tuple[FunctionType, CodeType]]

MARK = "__glm_crew_ran__"


class Rounds:
    def __init__(self, run: str) -> None:
        plan = json.loads(Path(run, "rounds.json").read_bytes())
        self.seconds: float = plan["seconds"]
        self.rounds: list[dict[str, str]] = plan["rounds"]
        for each in self.rounds:
            if each:
                root = os.environ["GLM_CREW_ROOT"]
                each["path"] = os.path.realpath(os.path.join(root, each["path"]))
        self.paths = {each["path"] for each in self.rounds if each}
        self.has_run: set[tuple[str, int]] = set()

    def watch_imports(self) -> None:
        """Has each function of the files concerned note when it is called."""
        vars(builtins)[MARK] = self.has_run.add
        get_code = SourceFileLoader.get_code

        def get_marked_code(loader: Any, name: str) -> CodeType | None:
            path = os.path.realpath(loader.path)
            if path not in self.paths:
                return get_code(loader, name)
            return marked(loader.get_data(path), path, loader.path)

        setattr(SourceFileLoader, "get_code", get_marked_code)  # noqa: B010

    def fork_each(self) -> int | None:
        """Returns in each fork with the number of its round, and at last with None."""
        loaded = self.loaded_functions()
        gc.freeze()
        limit = self.seconds
        for number, each in enumerate(self.rounds):
            swaps = self.swaps(each, loaded) if each else []
            if swaps is None:
                continue
            own = exchange(each, Path(each["content"]).read_bytes()) if each else b""
            started = time.monotonic()
            if fork_and_wait(limit):
                for function, code in swaps:
                    function.__code__ = code
                return number
            if each:
                exchange(each, own)
            elif time.monotonic() - started >= limit:
                break
            else:
                limit = min(self.seconds, 3 * (time.monotonic() - started) + 2)
        return None

    def loaded_functions(self) -> dict[str, list[FunctionType]]:
        """For each of the files that has been imported."""
        names = {os.path.basename(path) for path in self.paths}
        found: dict[str, list[FunctionType]] = {}
        for thing in gc.get_objects():
            if type(thing) is FunctionType:
                file = thing.__code__.co_filename
                if os.path.basename(file) in names:
                    found.setdefault(os.path.realpath(file), []).append(thing)
        return found

    def swaps(
        self, each: dict[str, str], loaded: dict[str, list[FunctionType]]
    ) -> Swaps | None:
        path = each["path"]
        if not path.endswith(".py"):
            return None
        sources = Path(path).read_bytes(), Path(each["content"]).read_bytes()
        try:
            lines = changed_functions(*sources)
            old, new = (code_by_line(marked(text, path, path)) for text in sources)
        except (SyntaxError, ValueError, RecursionError):
            return None
        if not lines or not lines.keys() <= old.keys():
            return None
        if any((path, line) in self.has_run for line in lines):
            return None
        swaps: Swaps = []
        for function in loaded.get(path, []):
            code = function.__code__
            line = code.co_firstlineno
            if line in lines and code.co_name == old[line].co_name:
                other = new[lines[line]]
                # Another loader may have rewritten the code, and then left no mark in it.
                if code != old[line] or code.co_freevars != other.co_freevars:
                    return None
                swaps.append((function, other))
        return swaps


def exchange(each: dict[str, str], content: bytes) -> bytes:
    """Tests may import the file late, or in another process."""
    file = Path(each["path"])
    own = file.read_bytes()
    file.write_bytes(content)
    return own


def fork_and_wait(seconds: float) -> bool:
    """True in the fork. The parent ends it after `seconds`, with all that it has started."""
    sys.stdout.flush()
    sys.stderr.flush()
    ended, alive = os.pipe()
    child = os.fork()
    if child == 0:
        os.setpgid(0, 0)
        return True
    os.close(alive)
    select.select([ended], [], [], seconds)
    os.close(ended)
    with suppress(OSError):
        os.killpg(child, signal.SIGKILL)
    os.waitpid(child, 0)
    return False


def functions_in(node: ast.AST) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    """Those that lie in no other."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef)):
            yield child
        elif not isinstance(child, ast.expr):
            yield from functions_in(child)


def first_line(function: ast.FunctionDef | ast.AsyncFunctionDef) -> int:
    return min([function.lineno, *(each.lineno for each in function.decorator_list)])


def changed_functions(source: bytes, variant: bytes) -> dict[int, int] | None:
    """The line of each in both files, or None if those differ in anything but bodies."""
    old, new = ast.parse(source), ast.parse(variant)
    lines = {}
    for own, other in zip(functions_in(old), functions_in(new)):
        if ast.dump(own) != ast.dump(other):
            lines[first_line(own)] = first_line(other)
        own.body = other.body = []
    return lines if ast.dump(old) == ast.dump(new) else None


def marked(source: bytes, path: str, shown_as: str) -> CodeType:
    module = ast.parse(source, shown_as)
    for function in functions_in(module):
        mark = ast.parse(f"{MARK}({(path, first_line(function))!r})").body[0]
        for node in ast.walk(mark):
            ast.copy_location(node, function)
        function.body.insert(int(ast.get_docstring(function) is not None), mark)
    return compile(module, shown_as, "exec", dont_inherit=True)


def code_by_line(code: CodeType) -> dict[int, CodeType]:
    """The marked functions. Classes and generics wrap theirs in further code."""
    found = {}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            is_marked = MARK in inner.co_names
            found.update(
                {inner.co_firstlineno: inner} if is_marked else code_by_line(inner)
            )
    return found


def install(run: str) -> None:
    rounds = Rounds(run)
    rounds.watch_imports()
    vars(builtins)["__glm_crew_rounds__"] = rounds
