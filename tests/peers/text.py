"""What transformers and pycocoevalcap make of texts.

Usage: text.py bert MODEL TOKENS.npy TEXT...
       text.py overlap|meteor TEXT REFERENCE [TEXT REFERENCE]...
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np


def bert(name: str, tokens_file: str, *texts: str) -> None:
    """Saves the last layer's tokens, those of one text after another."""
    import torch
    from transformers import BertModel, BertTokenizer

    batch = BertTokenizer.from_pretrained(name)(list(texts), padding=True, return_tensors="pt")
    with torch.no_grad():
        tokens = BertModel.from_pretrained(name)(**batch).last_hidden_state
    np.save(tokens_file, tokens[batch["attention_mask"].bool()].numpy())


def paired(texts: tuple[str, ...]) -> list[dict[int, list[str]]]:
    """The references, then the texts."""
    return [{i: [text] for i, text in enumerate(texts[at::2])} for at in (1, 0)]


def overlap(*texts: str) -> None:
    """Prints BLEU-1 to BLEU-4, ROUGE-L and CIDEr."""
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.cider.cider import Cider
    from pycocoevalcap.rouge.rouge import Rouge

    bleu = Bleu(4).compute_score(*paired(texts), verbose=0)[0]
    rest = [scorer.compute_score(*paired(texts))[0] for scorer in (Rouge(), Cider())]
    print(json.dumps([*bleu, *rest]))


def meteor(*texts: str) -> None:
    """Prints the score, and where the scorer is."""
    from pycocoevalcap.meteor import meteor as module

    jar = Path(module.__file__).with_name(module.METEOR_JAR)
    print(json.dumps({"score": module.Meteor().compute_score(*paired(texts))[0], "jar": str(jar)}))


if __name__ == "__main__":
    commands: dict[str, Callable[..., None]] = {"bert": bert, "overlap": overlap, "meteor": meteor}
    commands[sys.argv[1]](*sys.argv[2:])
