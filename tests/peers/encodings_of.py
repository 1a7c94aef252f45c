"""Saves one radiograph in many ways, with pydicom and Pillow.

Usage: encodings_of.py IMAGE FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

Pixels = np.ndarray[Any, Any]


def dicom(pixels: Pixels, photometric: str = "MONOCHROME2", **tags: Any) -> Dataset:
    """A 12-bit DX image in a study of its own."""
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ExplicitVRLittleEndian
    data.SOPClassUID = uid.DigitalXRayImageStorageForPresentation
    data.StudyInstanceUID = uid.generate_uid()
    data.Modality = "DX"
    data.BodyPartExamined = "CHEST"
    data.set_pixel_data(pixels.astype(np.uint16), photometric, 12)
    for keyword, value in tags.items():
        setattr(data, keyword, value)
    return data


def save_dicom(image: Image.Image, folder: Path) -> None:
    pixels = np.asarray(image).astype(np.uint16) * 16
    files = {
        "explicit": dicom(pixels),
        "monochrome1": dicom(4095 - pixels, "MONOCHROME1"),
        "windowed": dicom(pixels // 2 + 1000, WindowCenter=2024, WindowWidth=2048),
    }
    unbent = 2048 + 150 * np.log((pixels + 8) / (4088 - pixels))
    curve = {"WindowCenter": 2048, "WindowWidth": 600, "VOILUTFunction": "SIGMOID"}
    files["sigmoid"] = dicom(unbent.round(), "MONOCHROME2", **curve)
    for name, syntax in [("rle", uid.RLELossless), ("jpeg-ls", uid.JPEGLSLossless)]:
        files[name] = dicom(pixels)
        files[name].compress(syntax)
    files["jpeg-2000"] = dicom(pixels)
    files["jpeg-2000"].compress(uid.JPEG2000, j2k_cr=[10])
    for name, data in files.items():
        data.save_as(folder / f"{name}.dcm", enforce_file_format=True)


def save_plain(image: Image.Image, folder: Path) -> None:
    image.resize((256, 256), Image.Resampling.LANCZOS).save(folder / "256.png")
    image.resize((256, 256), Image.Resampling.LANCZOS).save(folder / "256.jpg", quality=90)
    image.resize((512, 512), Image.Resampling.BILINEAR).save(folder / "512.jpg", quality=85)
    image.resize((2500, 3000), Image.Resampling.BICUBIC).save(folder / "3000.jpg", quality=90)
    image.point(lambda shade: 30 + shade * 0.7).save(folder / "pale.png", compress_level=1)
    image.convert("RGBA").save(folder / "rgba.png", compress_level=1)
    image.rotate(90, expand=True).save(folder / "turned.png", compress_level=1)
    for name, shade in [("black", 0), ("white", 255)]:
        padded = ImageOps.expand(image, (image.width // 7, image.height // 20), shade)
        padded.save(folder / f"{name}-border.png", compress_level=1)


def main() -> None:
    image = Image.open(sys.argv[1]).convert("L")
    save_dicom(image, Path(sys.argv[2]))
    save_plain(image, Path(sys.argv[2]))


if __name__ == "__main__":
    main()
