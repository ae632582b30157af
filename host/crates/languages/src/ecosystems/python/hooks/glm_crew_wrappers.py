"""Keeps the hooks in a program that a wrapper such as tox starts with variables of its own."""

from __future__ import annotations

import os
from typing import Any

HOOKS = os.path.dirname(__file__)
KEPT = ("GLM_CREW_", "PYTHONDONTWRITEBYTECODE", "PYTHONPYCACHEPREFIX")


def attach(subprocess_module: Any) -> None:
    start = subprocess_module.Popen.__init__

    def start_with_hooks(process: Any, *given: Any, **named: Any) -> None:
        # A runner takes this variable away, so that what its tests start is left alone.
        if named.get("env") is not None and "GLM_CREW_TEST_RUN" in os.environ:
            named["env"] = with_hooks(dict(named["env"]))
        start(process, *given, **named)

    subprocess_module.Popen.__init__ = start_with_hooks


def with_hooks(variables: dict[str, str]) -> dict[str, str]:
    variables.update(item for item in os.environ.items() if item[0].startswith(KEPT))
    folders = variables.get("PYTHONPATH", "").split(os.pathsep)
    others = [folder for folder in folders if folder not in ("", HOOKS)]
    variables["PYTHONPATH"] = os.pathsep.join([HOOKS, *others])
    return variables
