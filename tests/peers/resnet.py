"""Saves timm's ResNet-101 with random weights, as a folder that timm and Plainfilm both load.

Usage: resnet.py FOLDER
"""

import sys
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors.torch import save_file


def main() -> None:
    torch.manual_seed(0)
    model: Any = timm.create_model("resnet101")
    # timm starts each block's last norm at 0, which would hide the block.
    for name, value in model.state_dict().items():
        if name.endswith("bn3.weight"):
            value.uniform_(0.1, 0.3)
    folder = Path(sys.argv[1])
    folder.mkdir(exist_ok=True)
    save_file(model.state_dict(), folder / "model.safetensors")
    (folder / "config.json").write_text('{"architecture": "resnet101", "pretrained_cfg": {}}')


if __name__ == "__main__":
    main()
