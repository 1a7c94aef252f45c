"""Measures the gate, the outlines and `quality` on held-out patients, through `plainfilm draft`.

Usage: anatomy.py PLAINFILM BUNDLE DATA RUN val|test
RUN is the folder in which the bundle's anatomy stage was trained. It lists the held-out images.
"""

import csv
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

Json = dict[str, Any]
Mask = np.ndarray[Any, Any]
Box = tuple[int, int, int, int]
Change = Callable[[Image.Image, Box], Image.Image]

STRUCTURES = ("heart", "right_lung", "left_lung")
MOST_OF_A_GROUP = 200
MOST_CHANGED_OF_A_GROUP = 40
# Lungs that come nearer than this to an edge may really be cut off.
EDGE_MARGIN = 0.02


@dataclass
class Drafted:
    listed: Json
    answer: Json
    masks: list[Mask]

    def lungs(self) -> Box:
        """From the corpus's masks if it has any, and else from the network's."""
        masks = drawn_masks(self.listed) or self.masks
        rows, columns = np.nonzero(masks[1] | masks[2])
        return int(columns.min()), int(rows.min()), int(columns.max()) + 1, int(rows.max()) + 1

    def is_whole(self) -> bool:
        if not any(mask.any() for mask in self.masks[1:]):
            return False
        (left, top, right, bottom), (height, width) = self.lungs(), self.masks[0].shape
        gaps = left / width, top / height, 1 - right / width, 1 - bottom / height
        return bool(min(gaps) > EDGE_MARGIN)

    def ratio(self) -> float | None:
        ratio: float | None = (self.answer.get("measurements") or {}).get("cardiothoracic_ratio")
        return ratio

    def has(self, flaw: str) -> bool:
        return flaw in (self.answer.get("quality") or [])

    def denies(self, finding: str) -> bool:
        return bool(self.is_drafted() and self.answer["findings"][finding]["state"] == "absent")

    def is_drafted(self) -> bool:
        return bool(self.answer["status"] == "drafted")


def read_mask(path: Path) -> Mask:
    pixels = np.asarray(Image.open(path).convert("L"))
    return np.asarray(pixels > pixels.max() // 2)


def drawn_masks(listed: Json) -> list[Mask]:
    return [read_mask(DATA / path) for path in listed["masks"] or []]


def draft(images: list[Json], files: list[Path]) -> list[Drafted]:
    with tempfile.TemporaryDirectory() as folder:
        command = [PLAINFILM, "draft", "--json", "--bundle", BUNDLE, "--masks", folder]
        lines = subprocess.check_output([*command, *map(str, files)], text=True).splitlines()
        answers = {answer["files"][0]: answer for answer in map(json.loads, lines)}
        found = []
        for listed, file in zip(images, files, strict=True):
            paths = [Path(folder, f"{file.stem}-{name}.png") for name in STRUCTURES]
            masks = [read_mask(path) for path in paths if path.exists()]
            found.append(Drafted(listed, answers[str(file)], masks))
        return found


def changed(originals: list[Drafted], change: Change) -> list[Drafted]:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.png") for number in range(len(originals))]
        for original, file in zip(originals, files, strict=True):
            image = Image.open(DATA / original.listed["path"]).convert("L")
            change(image, original.lungs()).save(file, compress_level=1)
        return draft([original.listed for original in originals], files)


def without_apices(image: Image.Image, lungs: Box) -> Image.Image:
    return image.crop((0, lungs[1] + (lungs[3] - lungs[1]) // 8, image.width, image.height))


def without_bases(image: Image.Image, lungs: Box) -> Image.Image:
    return image.crop((0, 0, image.width, lungs[3] - (lungs[3] - lungs[1]) // 6))


def without_a_side(image: Image.Image, lungs: Box) -> Image.Image:
    return image.crop((lungs[0] + (lungs[2] - lungs[0]) // 8, 0, image.width, image.height))


def washed_out(image: Image.Image, _: Box) -> Image.Image:
    """Bright, and with the brightest quarter all white."""
    pixels = np.asarray(image, dtype=float)
    low, high = np.percentile(pixels, [1, 75])
    return Image.fromarray(
        (255 * ((pixels - low) / (high - low)).clip(0, 1) ** 0.5).astype("uint8")
    )


def group_of(listed: Json) -> str:
    content, age = listed["content"], listed["age_years"]
    if isinstance(content, dict):
        kind = content["other"]
        is_named = kind in ("abdomen", "pelvis") or UNSEEN & set(kind.split())
        return f"{listed['source']}, not a chest: {kind if is_named else 'the rest'}"
    if age is not None and age < 18:
        return f"{listed['source']}, aged {'1-5' if age < 6 else '6-11' if age < 12 else '12-17'}"
    projection = {True: ", AP", False: ", PA", None: ""}[listed["anteroposterior"]]
    return f"{listed['source']}, {content}{projection if content == 'frontal' else ''}"


def count(label: str, images: list[Drafted], holds: Callable[[Drafted], object]) -> None:
    found = sum(bool(holds(image)) for image in images)
    print(f"  {label}: {found} of {len(images)} ({found / max(len(images), 1):.1%})", flush=True)


def compare_outlines(label: str, images: list[Drafted]) -> None:
    dice, errors = [], []
    for image in images:
        theirs = drawn_masks(image.listed)
        ours = image.masks or [np.zeros_like(mask) for mask in theirs]
        pairs = zip(ours, theirs, strict=True)
        dice.append([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in pairs])
        path = DATA / image.listed["path"]
        with (path.parents[1] / "ctr_ground_truth.csv").open() as table:
            known = {Path(row["id"]).stem: float(row["ctr"]) for row in csv.DictReader(table)}
        if path.stem in known and (ratio := image.ratio()) is not None:
            errors.append(abs(ratio - known[path.stem]))
    scores = ", ".join(f"{a} {b:.3f}" for a, b in zip(STRUCTURES, np.mean(dice, 0), strict=True))
    print(f"  {label}: Dice {scores}; error of {len(errors)} ratios {np.mean(errors):.4f}")


def measure_adults(images: list[Drafted]) -> list[Drafted]:
    """Gives those that are whole."""
    whole = [image for image in images if image.is_whole()]
    count("any flaw, of the drafted", images, lambda it: it.answer.get("quality"))
    count("any flaw, of the whole", whole, lambda it: it.answer.get("quality"))
    count("a ratio, of the whole", whole, Drafted.ratio)
    if images[0].listed["masks"]:
        compare_outlines("as they are", images)
        compare_outlines("washed out", changed(images, washed_out))
    return whole


def measure_changes(whole: list[Drafted]) -> None:
    changes: list[tuple[str, Change, str, str | None]] = [
        ("without the top eighth", without_apices, "apex_cut_off", "pneumothorax"),
        ("without the lowest sixth", without_bases, "base_cut_off", "pleural_effusion"),
        ("without an eighth of the width", without_a_side, "side_cut_off", "pneumothorax"),
        ("mirrored", lambda image, _: ImageOps.mirror(image), "mirrored", None),
        ("leaning by 20 degrees", lambda image, _: image.rotate(20), "rotated", None),
    ]
    for label, change, flaw, finding in changes:
        print(f"whole adults' chests, {label}")
        images = changed(whole, change)
        count("refused", images, lambda it: not it.is_drafted())
        count(flaw, images, partial(Drafted.has, flaw=flaw))
        if finding:
            count(f"{finding} denied", images, partial(Drafted.denies, finding=finding))


def main() -> None:
    groups = defaultdict(list)
    for listed in json.loads((STAGE / "images.json").read_text()):
        if listed["split"] == SPLIT:
            groups[group_of(listed)].append(listed)
    whole = []
    for name, members in sorted(groups.items()):
        members = members[:MOST_OF_A_GROUP]
        images = draft(members, [DATA / listed["path"] for listed in members])
        print(name)
        count("drafted", images, Drafted.is_drafted)
        count("taken for a child", images, lambda it: "child" in (it.answer["reason"] or ""))
        count("taken for a lateral", images, lambda it: "lateral" in (it.answer["reason"] or ""))
        if "frontal" in name or name.endswith(", chest"):
            drafted = [image for image in images if image.is_drafted()]
            whole += measure_adults(drafted)[:MOST_CHANGED_OF_A_GROUP] if drafted else []
    measure_changes(whole)


PLAINFILM, BUNDLE, SPLIT = sys.argv[1], sys.argv[2], sys.argv[5]
DATA, STAGE = Path(sys.argv[3]), Path(sys.argv[4], "anatomy")
UNSEEN = set(json.loads((STAGE / "settings.json").read_text())["recipe"][0]["unseen_parts"])

if __name__ == "__main__":
    main()
