"""Times the package beside TorchXRayVision: from import to the first result, and for 200 files.

Usage: scripts/bench python [RUNS [FILES]]
The small files are NIH's at 256 px, as JPEG. The large ones are those enlarged to 2,500 x 3,000
with a detector's noise, as uncompressed DICOM. Each measurement is a new process, and the programs
take turns. The peer's DenseNet-121 has random weights, which take as long as the published ones
but for loading their file. It stops at the scores, and Plainfilm writes the reports too.
"""

import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

LARGE = (2500, 3000)
BATCH = 8
Program = Callable[[list[str]], list[Any]]


def ours() -> Program:
    import plainfilm

    def draft(files: list[str]) -> list[Any]:
        return plainfilm.draft(files)

    return draft


def peer(way: str) -> Program:
    import torch
    import torchxrayvision as xrv

    network = xrv.models.DenseNet(weights=None, num_classes=18).eval()
    crop, resize = xrv.datasets.XRayCenterCrop(), xrv.datasets.XRayResizer(224)
    cores = len(os.sched_getaffinity(0))

    def read(file: str) -> Any:
        return torch.from_numpy(resize(crop(xrv.utils.load_image(file))))

    def score(images: list[Any]) -> list[Any]:
        with torch.inference_mode():
            return list(network(torch.stack(images)).sigmoid())

    def in_turn(files: list[str]) -> list[Any]:
        return [score([read(file)])[0] for file in files]

    def in_batches(files: list[str]) -> list[Any]:
        with ThreadPoolExecutor(cores) as pool:
            images = list(pool.map(read, files))
        return [it for at in range(0, len(images), BATCH) for it in score(images[at : at + BATCH])]

    return {"one at a time": in_turn, "batches": in_batches}[way]


PROGRAMS: dict[str, Callable[[], Program]] = {
    "Plainfilm": ours,
    "TorchXRayVision, one file at a time": lambda: peer("one at a time"),
    "TorchXRayVision, read in threads and scored in batches": lambda: peer("batches"),
}


def measure(name: str, folder: str) -> None:
    """Prints the seconds on the clock and of the CPU: to the first result, and then for all."""
    files = sorted(str(file) for file in Path(folder).iterdir())
    moments = [(time.perf_counter(), time.process_time())]
    program = PROGRAMS[name]()
    for chosen in (files[:1], files):
        results = program(chosen)
        moments.append((time.perf_counter(), time.process_time()))
        assert len(results) == len(chosen)
    if name == "Plainfilm":
        assert all(result["status"] == "drafted" for result in results)
    print(
        json.dumps([moments[at + 1][kind] - moments[at][kind] for at in (0, 1) for kind in (0, 1)])
    )


def make_inputs(scratch: Path, files: int) -> None:
    import numpy as np
    import pydicom
    from PIL import Image

    import plainfilm

    # A refusal would be quicker than a draft.
    films = sorted(Path(os.environ["PLAINFILM_DATA"], "nih").rglob("*.jpg"))[: files + files // 2]
    chosen = [it for it in plainfilm.draft(films) if it["status"] == "drafted"]
    noise = np.random.default_rng(0).normal(0, 12, LARGE[::-1]).astype(np.float32)
    for size in ("small", "large"):
        (scratch / size).mkdir()
    count = 0
    for draft in chosen:
        film = Path(draft["files"][0])
        enlarged = Image.open(film).convert("L").resize(LARGE, Image.Resampling.BILINEAR)
        pixels = (np.asarray(enlarged) * np.float32(16) + noise).clip(0, 4095).astype(np.uint16)
        data_set = pydicom.Dataset()
        data_set.SOPClassUID = pydicom.uid.DigitalXRayImageStorageForPresentation
        data_set.StudyInstanceUID, data_set.Modality = pydicom.uid.generate_uid(), "DX"
        data_set.set_pixel_data(pixels, "MONOCHROME2", 12)
        if plainfilm.draft(data_set)["status"] == "drafted":
            (scratch / "small" / film.name).symlink_to(film)
            data_set.save_as(scratch / "large" / f"{film.stem}.dcm", enforce_file_format=True)
            if (count := count + 1) == files:
                return
    raise SystemExit(f"only {count} films were drafted")


def main(runs: int = 3, files: int = 200) -> None:
    # So that no measurement pays for compiling the peer's bytecode.
    importlib.import_module("torchxrayvision")
    with tempfile.TemporaryDirectory() as scratch:
        make_inputs(Path(scratch), files)
        print(f"| Files | Program | First result | Its CPU time | {files} files | Their CPU time |")
        print("|---|---|--:|--:|--:|--:|")
        for size in ("small", "large"):
            times: dict[str, list[list[float]]] = {name: [] for name in PROGRAMS}
            for name in list(PROGRAMS) * runs:
                command = [sys.executable, __file__, "measure", name, f"{scratch}/{size}"]
                times[name].append(json.loads(subprocess.check_output(command).splitlines()[-1]))
            medians = [
                [statistics.median(column) for column in zip(*rows, strict=True)]
                for rows in times.values()
            ]
            for name, row in zip(PROGRAMS, medians, strict=True):
                print(f"| {size} | {name} |", " | ".join(f"{it:.2f} s" for it in row), "|")
            shares = [own / min(peers) for own, *peers in zip(*medians, strict=True)]
            cells = " | ".join(f"{share:.2f}" for share in shares)
            print(f"| {size} | Our share of the quicker one's time | {cells} |", flush=True)
    print(f"Medians of {runs} runs. The machine's load was {os.getloadavg()[1]:.1f}.")


if __name__ == "__main__":
    if sys.argv[1:2] == ["measure"]:
        measure(*sys.argv[2:])
    else:
        main(*map(int, sys.argv[1:]))
