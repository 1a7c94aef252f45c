"""What outside libraries read in the node's results. Each prints one JSON object a line.

Usage: results.py dicom FILE...
       results.py fhir|hl7 FILE...
       results.py metrics TEXT
       results.py stow URL TOKEN FILE...
"""

import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any


def findings(path: str) -> dict[str, Any]:
    import highdicom

    found: dict[str, Any] = {}
    document: Any = highdicom.sr.srread(path)
    for group in document.content.get_image_measurement_groups():
        found[group.tracking_identifier] = {
            "said": [item.value.meaning.lower() for item in group.get_qualitative_evaluations()],
            "finding": group.finding_type and group.finding_type.value,
            "sites": [site.value.meaning for site in group.finding_sites],
            "sides": [site.laterality.meaning for site in group.finding_sites if site.laterality],
            "numbers": {item.name.meaning: item.value for item in group.get_measurements()},
        }
    return found


def regions(path: str) -> dict[str, Any]:
    import highdicom

    document: Any = highdicom.sr.srread(path)
    found = {}
    for group in document.content.get_planar_roi_measurement_groups():
        points = group.roi.value
        found[group.tracking_identifier] = {
            "finding": group.finding_type and group.finding_type.value,
            "image": group.roi.ContentSequence[0].referenced_sop_instance_uid,
            "closed": bool((points[0] == points[-1]).all()),
            "bounds": [*points.min(axis=0).tolist(), *points.max(axis=0).tolist()],
        }
    return found


def dicom(*paths: str) -> None:
    import pydicom

    for path in paths:
        data = pydicom.dcmread(path)
        raw_name = data.get_item("PatientName").value or b""
        observers = data.get("VerifyingObserverSequence", [])
        request = data.get("ReferencedRequestSequence")
        flags = ["PreliminaryFlag", "CompletionFlag", "VerificationFlag"]
        earlier = [
            instance.ReferencedSOPInstanceUID
            for study in data.get("PredecessorDocumentsSequence", [])
            for series in study.ReferencedSeriesSequence
            for instance in series.ReferencedSOPSequence
        ]
        texts = [element.value for element in data.iterall() if element.keyword == "TextValue"]
        result = {
            "class": data.SOPClassUID.keyword,
            "series": data.get("SeriesDescription"),
            "uid": data.SOPInstanceUID,
            "revision": int(data.get("InstanceNumber", 0)),
            "study": data.StudyInstanceUID,
            "name": str(data.PatientName),
            "patient": data.PatientID,
            "utc_offset": data.get("TimezoneOffsetFromUTC"),
            "evidence": [
                instance.ReferencedSOPInstanceUID
                for study in data.get("CurrentRequestedProcedureEvidenceSequence", [])
                for series in study.ReferencedSeriesSequence
                for instance in series.ReferencedSOPSequence
            ],
            "name_bytes": raw_name.hex(),
            "accession": data.AccessionNumber,
            "flags": " ".join(data[flag].value for flag in flags if flag in data),
            "signers": [str(observer.VerifyingObserverName) for observer in observers],
            "replaces": earlier,
            "codes": [
                element.value for element in data.iterall() if element.keyword == "CodeValue"
            ],
            "order": request[0].PlacerOrderNumberImagingServiceRequest if request else None,
            "text": " ".join(texts),
        }
        if "EncapsulatedDocument" in data:
            pdf = data.EncapsulatedDocument
            text = subprocess.check_output(["pdftotext", "-", "-"], input=pdf).decode()
            listed = subprocess.check_output(["pdfimages", "-list", "-"], input=pdf)
            result |= {"text": " ".join(text.split()), "images": len(listed.splitlines()) - 2}
            result["pages"] = [" ".join(page.split()) for page in text.split("\f")[:-1]]
        elif data.get("SamplesPerPixel") == 3:
            red, _, blue = data.pixel_array[: data.Columns].astype(int).transpose(2, 0, 1)
            rows, columns = (red - blue > 100).nonzero()
            # Where the marks lie on a square image, as shares of its side.
            result["marks"] = (
                [columns.mean() / data.Columns, rows.mean() / data.Columns] if len(rows) else None
            )
        elif "ContentTemplateSequence" in data:
            result |= {"findings": findings(path), "regions": regions(path)}
        print(json.dumps(result))


def fhir(*paths: str) -> None:
    from fhir.resources.R4B import get_fhir_model_class

    for resource in (json.loads(Path(path).read_bytes()) for path in paths):
        model = get_fhir_model_class(resource["resourceType"])
        print(model.model_validate(resource).model_dump_json())


def hl7(*paths: str) -> None:
    from hl7apy.consts import VALIDATION_LEVEL
    from hl7apy.parser import parse_message

    for text in (Path(path).read_bytes().decode() for path in paths):
        message = parse_message(text, VALIDATION_LEVEL.STRICT)
        message.validate()
        result = message.oru_r01_patient_result
        patient, order = result.oru_r01_patient, result.oru_r01_order_observation
        segments = [message.msh, patient.pid, patient.oru_r01_visit.pv1, order.orc, order.obr]
        read: dict[str, Any] = {
            field.name: field.to_er7() for segment in segments for field in segment[0].children
        }
        observations = [observation.obx for observation in order.oru_r01_observation]
        read["timing"] = [one.tq1.tq1_9.to_er7() for one in order.oru_r01_timing_qty]
        read["statuses"] = "".join(one.obx_11.to_er7() for one in observations)
        read["names"] = [name.to_er7() for name in patient.pid.pid_5]
        read["text"] = " ".join(
            line.to_er7()
            for one in observations
            if one.obx_2.to_er7() == "TX"
            for line in one.obx_5
        )
        read["codes"] = [
            " ".join(field.to_er7() for field in [one.obx_3, one.obx_5, *one.obx_8])
            for one in observations
            if one.obx_2.to_er7() != "TX"
        ]
        print(json.dumps(read))


def metrics(text: str) -> None:
    from prometheus_client.parser import text_string_to_metric_families

    samples = [one for family in text_string_to_metric_families(text) for one in family.samples]
    print(json.dumps({" ".join([one.name, *one.labels.values()]): one.value for one in samples}))


def stow(url: str, token: str, *paths: str) -> None:
    import pydicom
    import requests
    from dicomweb_client.api import DICOMwebClient

    session = requests.Session()
    session.trust_env = False
    client = DICOMwebClient(url, session=session, headers={"Authorization": f"Bearer {token}"})
    answer = client.store_instances([pydicom.dcmread(path) for path in paths])
    print(json.dumps({"stored": len(answer.ReferencedSOPSequence)}))


if __name__ == "__main__":
    commands: list[Callable[..., None]] = [dicom, fhir, hl7, metrics, stow]
    {command.__name__: command for command in commands}[sys.argv[1]](*sys.argv[2:])
