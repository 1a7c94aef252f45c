"""Follows the README that `plainfilm model --extract` writes, and prints each finding's probability."""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image


def main() -> None:
    folder = Path(sys.argv[1])
    manifest = json.loads((folder / "manifest.json").read_text())
    size = manifest["input_size"]
    picture = Image.open(sys.argv[2]).convert("F").resize((size, size), Image.Resampling.BICUBIC)
    pixels = np.asarray(picture, dtype=np.float32)
    image = ((pixels - pixels.mean()) / pixels.std()).reshape(1, 1, size, size)

    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
    session = onnxruntime.InferenceSession(folder / "classifier.onnx", options)
    states = session.run(["states"], {"image": image})[0][0]
    probabilities = {}
    for rule, row in zip(manifest["decisions"]["rules"], states, strict=False):
        score, line = row[0] + row[2], rule["calibration"]
        log_odds = line["slope"] * np.log(score / (1 - score)) + line["intercept"]
        probabilities[rule["finding"]] = float(1 / (1 + np.exp(-log_odds)))
    json.dump(probabilities, sys.stdout)


if __name__ == "__main__":
    main()
