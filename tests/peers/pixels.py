"""pydicom's view of stored pixels, for comparison with Plainfilm's.

    pixels.py decode FOLDER FILE...   write FOLDER/<stem>.i32 for each DICOM file
    pixels.py generate FOLDER         write made-up compressed images there, each with its .i32

An .i32 file holds the samples, interleaved, as little-endian 32-bit integers.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from numpy.typing import NDArray
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.pixels.utils import compress, pixel_array

ROWS, COLUMNS = 97, 131


def decode(folder: Path, file: Path) -> None:
    pixels = pixel_array(pydicom.dcmread(file), raw=True)
    pixels.astype("<i4").tofile(folder / f"{file.stem}.i32")


def scene(bits: int, signed: bool, seed: int) -> NDArray[Any]:
    """Slopes, noise, flat ground, lone spikes and both extremes: every mode of a coder."""
    random = np.random.default_rng(seed)
    top = 2**bits - 1
    rows, columns = np.mgrid[:ROWS, :COLUMNS]
    image = top * (0.5 + 0.6 * np.sin(rows / 9) * np.cos(columns / 13))
    image += random.normal(0, 1.5, image.shape)
    image[10:40] = top // 3
    image[60:70] = random.integers(0, top + 1, (10, COLUMNS))
    image[random.random(image.shape) < 0.01] = top
    values = image.clip(0, top).astype(np.int64) - (2 ** (bits - 1) if signed else 0)
    return np.asarray(values, dtype=f"{'i' if signed else 'u'}{1 if bits <= 8 else 2}")


def save(file: Path, pixels: NDArray[Any], bits: int, syntax: str, **options: Any) -> None:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.SOPClassUID = uid.SecondaryCaptureImageStorage
    dataset.set_pixel_data(pixels, "RGB" if pixels.ndim == 3 else "MONOCHROME2", bits)
    # A fixed UID keeps the files, which seed a fuzz test, the same on every run.
    dataset.SOPInstanceUID = "2.25.1"
    compress(dataset, syntax, generate_instance_uid=False, **options)
    dataset.save_as(file, enforce_file_format=True)
    decode(file.parent, file)


def generate(folder: Path) -> None:
    lossless = {
        "jls": uid.JPEGLSLossless,
        "j2k": uid.JPEG2000Lossless,
        "rle": uid.RLELossless,
    }
    for bits in (4, 8, 10, 12, 16):
        for signed in (False, True):
            pixels = scene(bits, signed, seed=bits)
            for name, syntax in lossless.items():
                kind = "signed" if signed else "unsigned"
                save(folder / f"{name}-{bits}-{kind}.dcm", pixels, bits, syntax)
        pixels = scene(bits, False, seed=bits)
        for near in (1, 3):
            file = folder / f"jls-{bits}-near{near}.dcm"
            save(file, pixels, bits, uid.JPEGLSNearLossless, jls_error=near)
    save(folder / "j2k-lossy.dcm", scene(12, True, seed=1), 12, uid.JPEG2000, j2k_cr=[10])
    colour = np.dstack([scene(8, False, seed) for seed in range(3)])
    for name in ("j2k", "rle"):
        save(folder / f"{name}-rgb.dcm", colour, 8, lossless[name])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["decode", "generate"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("files", type=Path, nargs="*")
    arguments = parser.parse_args()
    if arguments.command == "generate":
        generate(arguments.folder)
    for file in arguments.files:
        decode(arguments.folder, file)


if __name__ == "__main__":
    main()
