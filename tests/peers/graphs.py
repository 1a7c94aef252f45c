"""Checks an ONNX file against the standard and runs it in onnxruntime on seeded inputs.

Usage: graphs.py GRAPH.onnx
Prints the inputs, the outputs and the types that the weights are stored in, as JSON.
"""

import json
import sys
from typing import Any

import numpy as np
import onnx
import onnxruntime

# Small enough to be an id in every table.
ID_LIMIT = 20
FREE_LENGTH = 3


def described(name: str, array: np.ndarray[Any, Any]) -> dict[str, Any]:
    return {
        "name": name,
        "shape": array.shape,
        "ids": array.dtype == np.int64,
        "values": array.ravel().tolist(),
    }


def main() -> None:
    model = onnx.load(sys.argv[1])
    onnx.checker.check_model(model, full_check=True)
    # By default onnxruntime also rounds the input of a matrix product with int8 weights.
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
    session = onnxruntime.InferenceSession(sys.argv[1], options, ["CPUExecutionProvider"])
    random = np.random.default_rng(0)
    inputs: dict[str, np.ndarray[Any, Any]] = {}
    for port in session.get_inputs():
        shape = [FREE_LENGTH if isinstance(length, str) else length for length in port.shape]
        if port.type == "tensor(int64)":
            inputs[port.name] = random.integers(ID_LIMIT, size=shape, dtype=np.int64)
        else:
            inputs[port.name] = random.uniform(-1, 1, shape).astype(np.float32)
    stored = {onnx.TensorProto.DataType.Name(t.data_type) for t in model.graph.initializer}
    outputs = [port.name for port in session.get_outputs()]
    result = {
        "inputs": [described(name, array) for name, array in inputs.items()],
        "outputs": [described(name, session.run([name], inputs)[0]) for name in outputs],
        "stored": sorted(stored),
    }
    json.dump(result, sys.stdout)


if __name__ == "__main__":
    main()
