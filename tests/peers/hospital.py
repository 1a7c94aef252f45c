"""Writes what a hospital would send into the working folder: images, and reports in three ways.

Usage: hospital.py iu FOLDER COUNT   IU's test studies, as films/, sr/, oru/, reports.csv and site/
       hospital.py sr '{"NAME": {"text": "...", "Keyword": value, ...}, ...}'
"""

import csv
import json
import sys
import tarfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
from hl7apy.core import Message
from PIL import Image
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset

from dicom_files import USUAL, item
from encodings_of import dicom

HISTORY = "Rule out pneumothorax."


def content(meaning: str, **attributes: Any) -> Dataset:
    name = item(CodeValue=meaning[:16], CodingSchemeDesignator="99TEST", CodeMeaning=meaning)
    return item(**{"RelationshipType": "CONTAINS", "ConceptNameCodeSequence": [name], **attributes})


def section(heading: str, text: str) -> Dataset:
    words = content(heading.rstrip("s"), ValueType="TEXT", TextValue=text)
    return content(heading, ValueType="CONTAINER", ContentSequence=[words])


def write_sr(path: str, text: str, **attributes: Any) -> None:
    """A verified Basic Text SR, laid out as TID 2000 is."""
    data = content("Diagnostic Imaging Report", ValueType="CONTAINER")
    del data.RelationshipType
    data.file_meta = FileMetaDataset()
    data.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
    data.SOPClassUID, data.Modality = uid.BasicTextSRStorage, "SR"
    data.SOPInstanceUID, data.StudyInstanceUID = uid.generate_uid(), uid.generate_uid()
    data.CompletionFlag, data.VerificationFlag = "COMPLETE", "VERIFIED"
    context = {"RelationshipType": "HAS OBS CONTEXT", "ValueType": "TEXT"}
    data.ContentSequence = [
        content("Organization", TextValue="Fracture clinic", **context),
        section("History", HISTORY),
        section("Findings", text),
    ]
    written = {"ContentDate": "20270102", "ContentTime": "1200"}
    for keyword, value in (USUAL | written | attributes).items():
        setattr(data, keyword, value)
    data.save_as(path, enforce_file_format=True)


def oru(accession: str, patient: str, text: str) -> str:
    message = Message("ORU_R01", version="2.5.1")
    message.msh.msh_9, message.msh.msh_10 = "ORU^R01^ORU_R01", accession
    result = message.add_group("ORU_R01_PATIENT_RESULT")
    result.add_group("ORU_R01_PATIENT").pid.pid_3 = f"{patient}^^^GENERAL"
    order = result.add_group("ORU_R01_ORDER_OBSERVATION")
    order.obr.obr_3, order.obr.obr_25 = accession, "F"
    for line in [f"HISTORY: {HISTORY}", f"FINDINGS: {text}"]:
        observation = order.add_group("ORU_R01_OBSERVATION").obx
        observation.obx_2, observation.obx_3, observation.obx_11 = "TX", "71020^Chest", "F"
        observation.obx_5 = line.replace("&", "\\T\\")
    return str(message.to_er7())


def table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def write_table(path: str, rows: list[dict[str, str]]) -> None:
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def chosen(folder: Path, count: int) -> list[str]:
    """Up to two thirds are abnormal, so that a part of the split still has positives."""
    test = {entry["id"] for entry in json.loads((folder / "annotation.json").read_text())["test"]}
    rows = [row for row in table(folder / "chexbert_labels.csv") if row["Id"] in test]
    abnormal = [row for row in rows if row["No Finding"] != "1.0" and "1.0" in row.values()]
    first = abnormal[: 2 * count // 3]
    rows = first + [row for row in rows if row not in first]
    return sorted(row["Id"].split("_")[0].removeprefix("CXR") for row in rows[:count])


def write_iu(folder: Path, count: int) -> None:
    """The units, dates, sexes and ages are made up. Of each study, it takes the first frontal."""
    frontals: dict[str, str] = {}
    for row in table(folder / "indiana_projections.csv"):
        image = f"images/CXR{row['filename'].removesuffix('.dcm.png')}.jpg"
        if row["projection"] == "Frontal" and (folder / image).exists():
            frontals.setdefault(row["uid"], image)
    numbers = [number for number in chosen(folder, count) if number in frontals]
    texts = {}
    with tarfile.open(folder / "NLMCXR_reports.tgz") as archive:
        for member in archive:
            if Path(member.name).stem in numbers and (file := archive.extractfile(member)):
                findings = ElementTree.parse(file).findtext(".//AbstractText[@Label='FINDINGS']")
                texts[Path(member.name).stem] = findings or ""
    for name in ["films", "sr", "oru", "site"]:
        Path(name).mkdir()
    manifest, reports = [], []
    for at, number in enumerate(numbers):
        accession, patient, text = f"IU{number}", f"P{number}", texts[number]
        whose = {"AccessionNumber": accession, "PatientID": patient, "PatientName": f"Iu^{number}"}
        pixels = np.asarray(Image.open(folder / frontals[number]).convert("L")).astype(np.uint16)
        film = dicom(pixels * 16, **whose, StationName=["ROOM1", "ROOM2", "MOBILE"][at // 3 % 3])
        film.PatientSex, film.PatientAge = "FM"[at % 2], f"0{25 + at % 61}Y"
        film.StudyDate = f"2026{7 + 6 * at // len(numbers):02}15"
        film.save_as(f"films/{number}", enforce_file_format=True)
        manifest.append({"path": f"../films/{number}", "split": "test", "report": text})
        if at % 3 == 0:
            write_sr(f"sr/{number}", text, **whose)
        elif at % 3 == 1:
            Path(f"oru/{number}").write_text(oru(accession, patient, text), newline="")
        else:
            reports.append({"accession": accession, "patient": patient, "report": text})
    write_table("site/manifest.csv", manifest)
    write_table("reports.csv", reports)


if __name__ == "__main__":
    if sys.argv[1] == "iu":
        write_iu(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        for file_name, given in json.loads(sys.argv[2]).items():
            write_sr(file_name, **given)
