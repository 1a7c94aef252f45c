"""Saves a small DINOv2 with random weights, whose config is unlike any of Meta's usual ones."""

import sys
from typing import Any

import torch
import transformers


def main() -> None:
    library: Any = transformers
    torch.manual_seed(1)
    config = library.Dinov2WithRegistersConfig(
        hidden_size=48,
        num_hidden_layers=3,
        num_attention_heads=4,
        patch_size=16,
        image_size=320,
        layer_norm_eps=1e-3,
        qkv_bias=False,
        use_swiglu_ffn=True,
        num_register_tokens=3,
        initializer_range=0.2,
    )
    library.Dinov2WithRegistersModel(config).save_pretrained(sys.argv[1])


if __name__ == "__main__":
    main()
