"""Enlarges radiographs to a detector's size, adds its noise, and saves them in one encoding.

Usage: full_size_studies.py ENCODING STUDIES IMAGE...
The images are the views of one study. ENCODING/0, ENCODING/1 and so on each get a copy of it.
"""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pydicom
from PIL import Image
from pydicom import uid

from encodings_of import dicom

SIZE = (2500, 3000)
# In grey levels of 12 bits. Lossless codecs then save about 57%.
NOISE = 12


def with_pydicom(syntax: uid.UID) -> Callable[[Path], None]:
    def compress(path: Path) -> None:
        data = pydicom.dcmread(path)
        data.compress(syntax)
        data.save_as(path)

    return compress


def with_dcmtk(*options: str) -> Callable[[Path], object]:
    return lambda path: subprocess.run(["dcmcjpeg", *options, path, path], check=True)


ENCODINGS: dict[str, Callable[[Path], object]] = {
    "uncompressed": lambda _: None,
    "lossless-jpeg": with_dcmtk("--encode-lossless-sv1"),
    "jpeg-ls": with_pydicom(uid.JPEGLSLossless),
    "12-bit-jpeg": with_dcmtk("--encode-extended", "--bits-force-12"),
    "jpeg-2000": with_pydicom(uid.JPEG2000Lossless),
}


def main(encoding: str, studies: str, *images: str) -> None:
    random = np.random.default_rng(0)
    folders = [Path(encoding, str(study)) for study in range(int(studies))]
    for folder in folders:
        folder.mkdir(parents=True)
    for view, image in enumerate(images):
        enlarged = Image.open(image).convert("F").resize(SIZE, Image.Resampling.BICUBIC)
        pixels = np.asarray(enlarged) * 15 + 100 + random.normal(0, NOISE, SIZE[::-1])
        first = folders[0] / f"{view}.dcm"
        dicom(pixels.clip(0, 4095)).save_as(first, enforce_file_format=True)
        ENCODINGS[encoding](first)
        data = pydicom.dcmread(first)
        for number, folder in enumerate(folders, 1):
            data.StudyInstanceUID = f"2.25.{number}"
            data.save_as(folder / first.name)


if __name__ == "__main__":
    main(*sys.argv[1:])
