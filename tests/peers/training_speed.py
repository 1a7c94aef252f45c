"""Trains timm's EfficientNet-B0 in PyTorch on a folder of PNG files, as people usually do.

Usage: training_speed.py FOLDER DEVICE BATCH_SIZE EPOCHS f32|mixed
Prints each epoch's images a second. It has AdamW, channels-last tensors and a random affine map,
like the host, but keeps no average of the weights. The images are read once, before the clock starts.
"""

import sys
import time
from pathlib import Path

import numpy as np
import timm
import torch
from PIL import Image
from torch.nn import functional

SIDE = 224
OUTPUTS = 128


def main(folder: str, device_name: str, batch_size: str, epochs: str, precision: str) -> None:
    device, batch = torch.device(device_name), int(batch_size)
    files = sorted(Path(folder).rglob("*.png"))
    pixels = np.stack([np.asarray(Image.open(it).resize((SIDE, SIDE))) for it in files])
    images = torch.from_numpy(pixels)[:, None]
    labels = torch.rand(len(files), OUTPUTS).round()
    network = timm.create_model("efficientnet_b0", in_chans=1, num_classes=OUTPUTS)
    network = network.to(device).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), 1e-3)
    steps = len(files) // batch
    for _ in range(int(epochs)):
        start = time.perf_counter()
        for rows in torch.randperm(len(files))[: steps * batch].view(steps, batch):
            shown = images[rows].to(device, non_blocking=True).float() / 255
            maps = torch.eye(2, 3, device=device) + 0.05 * torch.randn(batch, 2, 3, device=device)
            grid = functional.affine_grid(maps, list(shown.shape), align_corners=False)
            shown = functional.grid_sample(shown, grid, align_corners=False)
            with torch.autocast(device.type, torch.bfloat16, enabled=precision == "mixed"):
                logits = network(shown.contiguous(memory_format=torch.channels_last))
            wanted = labels[rows].to(device, non_blocking=True)
            loss = functional.binary_cross_entropy_with_logits(logits.float(), wanted)
            optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            optimiser.step()
        loss.item()
        print(steps * batch / (time.perf_counter() - start))


if __name__ == "__main__":
    main(*sys.argv[1:])
