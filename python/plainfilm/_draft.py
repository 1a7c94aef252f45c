"""One study's answer."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from . import _notebook
from ._arrays import array
from ._native import Answer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class Draft(dict[str, Any]):
    """A dictionary with the keys of `plainfilm draft --json`.

    Its arrays have the size and orientation of the image that was given. `view` counts the study's
    frontal views. Each call reads the file again, so that many drafts take little memory.
    """

    def __init__(self, values: Mapping[str, Any], answer: Answer | None = None) -> None:
        super().__init__(values)
        self._answer = answer

    @classmethod
    def _of(cls, answer: Answer) -> Draft:
        return cls(json.loads(answer.json()), answer)

    def __reduce__(self) -> tuple[Any, ...]:
        return Draft, (dict(self),)

    def _with_images(self) -> Answer:
        if self._answer is None:
            raise ValueError("a copied or pickled draft has no images; draft the study again")
        return self._answer

    @property
    def frontals(self) -> list[str]:
        """Those of `files` that are frontal views, in the order that `view` counts them."""
        return self._with_images().frontals()

    def image(self, view: int = 0) -> NDArray[np.uint16]:
        """The film as a viewer shows it, from 0 for black to 65535."""
        return array(self._with_images().image(view), "=u2")

    def masks(self, view: int = 0) -> dict[str, NDArray[np.bool_]]:
        """The `heart`, `left_lung` and `right_lung`. The sides are the patient's."""
        return {name: array(mask, "u1") > 0 for name, mask in self._with_images().masks(view)}

    def heat_maps(self, *findings: str, view: int = 0) -> dict[str, NDArray[np.float32]]:
        """Where the evidence lies, from 0 to about 1. A map has a peak at any probability.

        With no findings named, it gives those that are present, uncertain or undecided.
        """
        maps = self._with_images().heat_maps(list(findings), view)
        return {name: array(heat, "=u2").astype("f4") / 65535 for name, heat in maps}

    def _repr_html_(self) -> str:
        return _notebook.html(self, self._answer)
