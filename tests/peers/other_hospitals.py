"""Changes radiographs as another hospital's unit, a disease or a careless copy would.

Usage: other_hospitals.py CHANGE FOLDER MASKS IMAGE...
MASKS holds what `plainfilm draft --masks` wrote for the images. It is drawn with Pillow, and shares
no code with what the classifier is trained on.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

Shades = np.ndarray[Any, Any]
SIDE = 768
# Widths and blurs are given for an image of 384 pixels.
SCALE = SIDE / 384


def picture(shades: Shades) -> Image.Image:
    return Image.fromarray((255 * shades.clip(0, 1)).round().astype(np.uint8))


def shades_of(image: Image.Image) -> Shades:
    square = image.convert("L").resize((SIDE, SIDE), Image.Resampling.LANCZOS)
    shades: Shades = np.asarray(square) / 255
    return shades


def blurred(shades: Shades, deviation: float) -> Shades:
    return shades_of(picture(shades).filter(ImageFilter.GaussianBlur(deviation * SCALE)))


def bedside(shades: Shades, _: Shades, rng: np.random.Generator) -> Image.Image:
    """Cables, and strong enhancement."""
    along = np.linspace(0, 1, 200)[:, None]
    for _cable in range(rng.integers(1, 9)):
        a, b, c, d = rng.uniform(-0.2, 1.2, (4, 2)) * SIDE
        back = 1 - along
        points = back**3 * a + 3 * back * along * (back * b + along * c) + along**3 * d
        layer = Image.new("L", (SIDE, SIDE))
        width = round(rng.uniform(1, 5) * SCALE)
        ImageDraw.Draw(layer).line([(x, y) for x, y in points], 255, width, "curve")
        shades = shades + (1 - shades) * blurred(shades_of(layer), 0.5) * rng.uniform(0.2, 0.7)
    smooth, broad = blurred(shades, rng.uniform(1, 3)), blurred(shades, rng.uniform(8, 22))
    detail = (shades - smooth) * rng.uniform(1.5, 3) + (smooth - broad) * rng.uniform(1.2, 2)
    flattened = 0.5 + (broad - 0.5) * rng.uniform(0.3, 0.8)
    return picture(flattened + detail + rng.normal(0, 0.01, shades.shape))


def pushed(shades: Shades, by: float) -> Shades:
    """With the middle of the chest moved towards the image's right."""
    columns = np.arange(SIDE, dtype=float)
    sources = columns - by * SIDE * np.exp(-(((columns / SIDE - 0.5) / 0.2) ** 2))
    return np.stack([np.interp(sources, columns, row) for row in shades])


def tension(shades: Shades, lung: Shades, _: np.random.Generator) -> Image.Image:
    """The left lung has collapsed, and the heart is pushed to the right."""
    rows, columns = np.nonzero(lung > 0.5)
    y, x = np.mgrid[:SIDE, :SIDE]
    across = (x - columns.min()) / (0.5 * np.ptp(columns))
    stump = blurred(np.hypot(across, (y - rows.mean()) / (0.3 * np.ptp(rows))) < 1, 0.7)
    inside = blurred(lung, 3)
    air = 0.7 * blurred(shades, 2.5)
    collapsed = stump * (shades + 0.2 * (1 - shades)) + (1 - stump) * air
    return picture(pushed(shades + inside * (collapsed - shades), -0.08))


def white_lung(shades: Shades, lung: Shades, _: np.random.Generator) -> Image.Image:
    """The left side is full of fluid, and the heart is pushed to the right."""
    white = np.percentile(shades, 85)
    inside = (3 * blurred(lung, 8)).clip(0, 1)
    return picture(pushed(shades + 0.85 * inside * (white - shades).clip(0), -0.06))


def marks(shades: Shades, _: Shades, rng: np.random.Generator) -> Image.Image:
    image = picture(shades)
    draw, (x, y) = ImageDraw.Draw(image), rng.uniform(0.3, 0.5, 2) * SIDE
    draw.ellipse((SIDE - x - 50, y - 50, SIDE - x + 50, y + 50), outline=255, width=4)
    draw.line((x - 140, y - 90, x - 20, y - 13), 255, 6)
    draw.polygon([(x, y), (x - 42, y - 8), (x - 24, y - 36)], 255)
    return image


def pair(shades: Shades, _: Shades, rng: np.random.Generator) -> Image.Image:
    gap = np.ones((SIDE, rng.integers(0, 2) * 12))
    return picture(np.hstack([shades, gap, shades**1.5]))


def photograph(shades: Shades, _: Shades, rng: np.random.Generator) -> Image.Image:
    y, x = np.mgrid[:SIDE, :SIDE] / SIDE
    glare = 0.4 * np.exp(-((x - 0.3) ** 2 + (y - 0.55) ** 2) / 0.01)
    wall = np.pad(shades + glare, ((200, 220), (130, 110)), constant_values=0.3)
    lit = picture(wall + rng.normal(0, 0.01, wall.shape)).rotate(2, fillcolor=77)
    return picture(np.asarray(lit)[..., None] / 255 * [0.88, 0.95, 1.0])


CHANGES: dict[str, Callable[[Shades, Shades, np.random.Generator], Image.Image]] = {
    change.__name__: change for change in (bedside, tension, white_lung, marks, pair, photograph)
}


def main() -> None:
    change, folder, masks = CHANGES[sys.argv[1]], Path(sys.argv[2]), Path(sys.argv[3])
    folder.mkdir(parents=True, exist_ok=True)
    for seed, file in enumerate(map(Path, sys.argv[4:])):
        mask = masks / f"{file.stem}-left_lung.png"
        lung = shades_of(Image.open(mask)) if mask.exists() else np.zeros((SIDE, SIDE))
        changed = change(shades_of(Image.open(file)), lung, np.random.default_rng(seed))
        changed.save(folder / f"{file.stem}.png", compress_level=1)


if __name__ == "__main__":
    main()
