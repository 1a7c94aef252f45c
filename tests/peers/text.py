"""What transformers and pycocoevalcap make of texts.

Usage: text.py bert MODEL TOKENS.npy TEXT...
       text.py overlap TEXT REFERENCE [TEXT REFERENCE]...
"""

import json
import sys

import numpy as np


def bert(name: str, tokens_file: str, *texts: str) -> None:
    """Saves the last layer's tokens, those of one text after another."""
    import torch
    from transformers import BertModel, BertTokenizer

    batch = BertTokenizer.from_pretrained(name)(list(texts), padding=True, return_tensors="pt")
    with torch.no_grad():
        tokens = BertModel.from_pretrained(name)(**batch).last_hidden_state
    np.save(tokens_file, tokens[batch["attention_mask"].bool()].numpy())


def overlap(*texts: str) -> None:
    """Prints BLEU-1 to BLEU-4 and ROUGE-L."""
    from pycocoevalcap.bleu.bleu import Bleu
    from pycocoevalcap.rouge.rouge import Rouge

    written, references = ({i: [text] for i, text in enumerate(texts[at::2])} for at in (0, 1))
    bleu = Bleu(4).compute_score(references, written, verbose=0)[0]
    print(json.dumps([*bleu, Rouge().compute_score(references, written)[0]]))


if __name__ == "__main__":
    if sys.argv[1] == "bert":
        bert(*sys.argv[2:])
    else:
        overlap(*sys.argv[2:])
