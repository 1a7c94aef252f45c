"""Times what people use in place of Plainfilm, on a folder of DICOM files.

Usage: speed.py pytorch|onnxruntime WORKERS GRAPHS FOLDER
WORKERS files are read at once, and the cores are shared among them. GRAPHS holds gate.onnx and
classifier.onnx. Neither peer trims borders, groups studies or writes a report.
Prints JSON: the seconds of the warm pass, and each stage's median in milliseconds.
"""

import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pydicom
from PIL import Image

Pixels = np.ndarray[Any, Any]
Stages = dict[str, Callable[[Any], Any]]
DENSENET_SIDE = 224
DENSENET_FINDINGS = 18


def decoded(path: Path) -> Pixels:
    data = pydicom.dcmread(path)
    if data.file_meta.TransferSyntaxUID == pydicom.uid.JPEGLSLossless:
        # Left to itself, pydicom takes the slower of its two decoders.
        data.pixel_array_options(decoding_plugin="pyjpegls")
    return data.pixel_array


def shrunk(pixels: Pixels, side: int) -> Pixels:
    image = Image.fromarray(pixels.astype(np.float32, copy=False))
    small = np.asarray(image.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=2))
    standardised: Pixels = (small - small.mean()) / small.std()
    return standardised


def pytorch(threads: int, _graphs: Path) -> Stages:
    import torch
    import torchvision

    torch.set_num_threads(threads)
    # Untrained, which takes as long.
    network = torchvision.models.densenet121(num_classes=DENSENET_FINDINGS)
    network.features.conv0 = torch.nn.Conv2d(1, 64, 7, 2, 3, bias=False)
    network.eval()

    def score(view: Pixels) -> Any:
        with torch.inference_mode():
            return network(torch.from_numpy(view)[None, None]).sigmoid()

    return {"read": decoded, "shrink": lambda it: shrunk(it, DENSENET_SIDE), "classifier": score}


def onnx_runtime(threads: int, graphs: Path) -> Stages:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # So that the int8 weights are expanded once, and idle threads leave the cores to the others.
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    gate, classifier = (
        onnxruntime.InferenceSession(graphs / f"{name}.onnx", options, ["CPUExecutionProvider"])
        for name in ("gate", "classifier")
    )
    gate_side, side = (session.get_inputs()[0].shape[-1] for session in (gate, classifier))

    def admitted(view: Pixels) -> Pixels:
        gate.run(None, {"image": shrunk(view, gate_side)[None, None]})
        return view

    return {
        "read": decoded,
        "shrink": lambda pixels: shrunk(pixels, side),
        "gate": admitted,
        "classifier": lambda view: classifier.run(None, {"image": view[None, None]}),
    }


def main(peer: str, workers: str, graphs: str, folder: str) -> None:
    threads = max(1, len(os.sched_getaffinity(0)) // int(workers))
    stages = {"pytorch": pytorch, "onnxruntime": onnx_runtime}[peer](threads, Path(graphs))
    times: dict[str, list[float]] = {name: [] for name in stages}

    def examine(value: Any) -> None:
        for name, stage in stages.items():
            start = time.perf_counter()
            value = stage(value)
            times[name].append(time.perf_counter() - start)

    files = sorted(Path(folder).rglob("*.dcm"))
    with ThreadPoolExecutor(int(workers)) as pool:
        list(pool.map(examine, files[:2]))
        start = time.perf_counter()
        list(pool.map(examine, files[2:]))
        seconds = time.perf_counter() - start
    medians = {name: 1000 * median(values) for name, values in times.items()}
    print(json.dumps({"seconds": seconds, "images": len(files) - 2, "stages": medians}))


if __name__ == "__main__":
    main(*sys.argv[1:])
