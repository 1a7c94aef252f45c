"""The features that timm and transformers compute for a grey image.

Usage: backbones.py timm|transformers MODEL IMAGE.npy FEATURES.npy
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch


def timm_features(name: str, image: torch.Tensor) -> torch.Tensor:
    import timm

    source = "local-dir" if Path(name).is_dir() else "hf_hub"
    model: Any = timm.create_model(f"{source}:{name}", pretrained=True).eval()
    features: torch.Tensor = model.forward_features(image)
    return features


def transformers_features(name: str, image: torch.Tensor) -> torch.Tensor:
    """The last layer's patch tokens."""
    from transformers import AutoModel

    model: Any = AutoModel.from_pretrained(name).eval()
    tokens: torch.Tensor = model(image).last_hidden_state
    return tokens[:, 1 + getattr(model.config, "num_register_tokens", 0) :]


def main() -> None:
    library, name, image_file, features_file = sys.argv[1:]
    compute = {"timm": timm_features, "transformers": transformers_features}[library]
    image = torch.from_numpy(np.load(image_file)).repeat(1, 3, 1, 1)
    with torch.no_grad():
        np.save(features_file, compute(name, image).contiguous().numpy())


if __name__ == "__main__":
    main()
