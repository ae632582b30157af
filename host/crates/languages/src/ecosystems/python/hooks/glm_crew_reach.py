"""Records which test is running when a guard in the project's source is passed."""

from __future__ import annotations

import builtins
import functools
import os

# Tests mock and fake the file system, so the real function is bound before any test runs.
from os import write
from typing import Any


class Record:
    def __init__(self, path: str) -> None:
        self._file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self._test = ""
        self._seen: set[int] = set()
        self.caches: list[Any] = []

    def __call__(self, part: int) -> None:
        if part not in self._seen:
            self._seen.add(part)
            write(self._file, f"{part}\t{self._test}\n".encode(errors="replace"))

    def enter(self, *place: str) -> None:
        """Takes the file and the name of a test, or nothing between two tests."""
        self._test = "\t".join(" ".join(part.splitlines()) for part in place)
        self._seen = set()
        for cache in self.caches:
            cache.cache_clear()


def install(path: str) -> None:
    record = vars(builtins)["__glm_crew_reach__"] = Record(path)
    root = os.path.join(os.environ.get("GLM_CREW_ROOT", ""), "")
    make_cache = vars(functools)["_lru_cache_wrapper"]

    def note_cache(function: Any, *details: Any) -> Any:
        """A test that finds a result of the project's in a cache would not pass its guards."""
        cache = make_cache(function, *details)
        file = getattr(getattr(function, "__code__", None), "co_filename", "")
        if file.startswith(root) and "site-packages" not in file:
            record.caches.append(cache)
        return cache

    vars(functools)["_lru_cache_wrapper"] = note_cache
