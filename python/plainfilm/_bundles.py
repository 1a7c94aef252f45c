"""Keeping what was loaded from a bundle, until its file changes."""

import os
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeAlias, TypeVar

Path: TypeAlias = str | os.PathLike[str]
Loaded = TypeVar("Loaded")


@lru_cache(maxsize=6)
def _kept(load: Callable[[str | None], Any], file: str | None, _changed: int | None) -> Any:
    return load(file)


def loaded(load: Callable[[str | None], Loaded], bundle: Path | None) -> Loaded:
    file = None if bundle is None else os.path.abspath(bundle)
    kept: Loaded = _kept(load, file, None if file is None else os.stat(file).st_ctime_ns)
    return kept
