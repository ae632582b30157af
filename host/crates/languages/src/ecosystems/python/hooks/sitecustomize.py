"""Loaded by every Python of a test run. It attaches to pytest or unittest if one is imported."""

from __future__ import annotations

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from types import ModuleType

HOOKS = os.path.dirname(__file__)
ADAPTERS = {
    "_pytest.config": "glm_crew_pytest",
    "subprocess": "glm_crew_wrappers",
    "unittest.runner": "glm_crew_unittest",
}
LINTERS = {
    "black",
    "flake8",
    "isort",
    "mypy",
    "pycodestyle",
    "pylint",
    "pyright",
    "ruff",
}


def attach(name: str, module: ModuleType) -> None:
    # The program may have replaced the search path by now.
    sys.path.append(HOOKS)
    try:
        __import__(ADAPTERS[name]).attach(module)
    finally:
        sys.path.remove(HOOKS)


class Finder:
    """Calls an adapter as soon as the module that it adapts has been loaded."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in ADAPTERS or "GLM_CREW_TEST_RUN" not in os.environ:
            return None
        spec = PathFinder.find_spec(name, path, target)
        if spec is None or spec.loader is None:
            return None
        load = spec.loader.exec_module

        def load_and_attach(module: ModuleType) -> None:
            load(module)
            attach(name, module)

        vars(spec.loader)["exec_module"] = load_and_attach
        return spec


def is_linter() -> bool:
    words = getattr(sys, "orig_argv", ["python", *getattr(sys, "argv", [])])[1:]
    if words[:1] == ["-m"]:
        words = words[1:]
    if not words:
        return False
    program = os.path.basename(words[0])
    return program in LINTERS or (program == "coverage" and words[1:2] == ["report"])


def load_shadowed_module() -> None:
    """Runs the `sitecustomize` that Python would have found without this one."""
    spec = PathFinder.find_spec("sitecustomize")
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        module = module_from_spec(spec)
        sys.modules["sitecustomize"] = module
        spec.loader.exec_module(module)


def main() -> None:
    run = os.environ.get("GLM_CREW_TEST_RUN")
    if "GLM_CREW_REACH" in os.environ:
        __import__("glm_crew_reach").install(os.environ["GLM_CREW_REACH"])
    if run and os.path.exists(os.path.join(run, "rounds.json")):
        __import__("glm_crew_rounds").install(run)
    sys.path[:] = [folder for folder in sys.path if folder != HOOKS]
    if run:
        if is_linter() and os.path.exists(os.path.join(run, "selection")):
            os._exit(0)
        sys.meta_path.insert(0, Finder())
        # A `.pth` file may have imported it already.
        if "subprocess" in sys.modules:
            attach("subprocess", sys.modules["subprocess"])
    load_shadowed_module()


main()
