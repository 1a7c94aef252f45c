"""Writes DX files into the working folder, with pydicom.

Usage: dicom_files.py '{"NAME": {"Keyword": value, ...}, ...}'
The keys "image", "size", "flipped" and "syntax" choose the pixels and their compression.
"""

import json
import sys
from typing import Any

import numpy as np
from PIL import Image
from pydicom import uid

from encodings_of import dicom

USUAL = {
    "PatientName": "Quillfeather^Marigold",
    "PatientID": "MRN-70413",
    "PatientBirthDate": "19610203",
    "PatientSex": "F",
    "AccessionNumber": "ACC-55120",
    "StudyID": "S1",
    "StudyDate": "20270101",
    "StudyTime": "081500.25",
}


def write(name: str, attributes: dict[str, Any]) -> None:
    image = Image.open(attributes.pop("image", "chest.png")).convert("L")
    image = image.resize(attributes.pop("size", image.size))
    if attributes.pop("flipped", False):
        image = image.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
    syntax = attributes.pop("syntax", None)
    data = dicom(
        np.asarray(image).astype(np.uint16) * 16,
        **{**USUAL, "SeriesInstanceUID": uid.generate_uid(), **attributes},
    )
    if syntax:
        lossy: dict[str, Any] = {"j2k_cr": [5]} if syntax == uid.JPEG2000 else {}
        data.compress(syntax, **lossy)
    data.save_as(name, enforce_file_format=True)


if __name__ == "__main__":
    for file_name, given in json.loads(sys.argv[1]).items():
        write(file_name, given)
