"""From reports to findings, and to scores against other reports."""

import json
from collections.abc import Iterable
from typing import Any, TypedDict, overload

from ._bundles import Path, loaded
from ._native import Labeller


class Label(TypedDict):
    """What a report says of one finding. `state` is present, absent, uncertain or omitted."""

    state: str
    modifiers: list[str]
    occurrences: list[dict[str, Any]]


def _texts(column: Iterable[Any]) -> list[str]:
    # Going through a table would give the names of its columns.
    if isinstance(column, str | bytes) or hasattr(column, "columns"):
        raise TypeError(f"give one column of texts, and not a {type(column).__name__}")
    texts = []
    for place, cell in enumerate(column):
        is_missing = cell is None or str(cell) in ("nan", "<NA>")
        if not isinstance(cell, str) and not is_missing:
            raise TypeError(f"item {place} is of type {type(cell).__name__}, and not a text")
        texts.append(cell if isinstance(cell, str) else "")
    return texts


@overload
def label(reports: str, *, bundle: Path | None = ...) -> dict[str, Label]: ...  # type: ignore[overload-overlap]
@overload
def label(
    reports: Iterable[str | None], *, bundle: Path | None = ...
) -> list[dict[str, Label]]: ...
def label(
    reports: str | Iterable[str | None], *, bundle: Path | None = None
) -> dict[str, Label] | list[dict[str, Label]]:
    """Reads the findings in a report, or in each of a column of them.

    Each answer maps every finding's id to its label. An empty cell omits them all. To save memory,
    the answers of one call share their labels of omitted findings, so copy one before changing it.
    """
    if isinstance(reports, str):
        return label([reports], bundle=bundle)[0]
    labeller = loaded(Labeller, bundle)
    omitted = json.loads(labeller.omitted())
    return [omitted | json.loads(mentioned) for mentioned in labeller.label(_texts(reports))]


def score(
    reports: Iterable[str | None], references: Iterable[str | None], *, bundle: Path | None = None
) -> dict[str, float]:
    """BLEU, ROUGE-L, CIDEr and clinical figures, by the names that `plainfilm-host eval` gives."""
    written, expected = _texts(reports), _texts(references)
    if len(written) != len(expected) or not written:
        raise ValueError(f"there are {len(written)} reports for {len(expected)} references")
    for place, reference in enumerate(expected):
        if not reference.strip():
            raise ValueError(f"reference {place} is empty; leave its row out")
    return dict(loaded(Labeller, bundle).score(written, expected))
