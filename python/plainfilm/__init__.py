"""Drafts chest radiograph reports, offline. Research software, not a medical device.

>>> import plainfilm
>>> plainfilm.draft(plainfilm.sample())["status"]
'drafted'
>>> plainfilm.label("Small left effusion.")["pleural_effusion"]["modifiers"]
['left', 'mild']
"""

from ._draft import Draft
from ._drafting import describe, draft, sample
from ._native import VERSION, ReadError
from ._text import Label, label, score

__all__ = ["Draft", "Label", "ReadError", "describe", "draft", "label", "sample", "score"]
__version__ = VERSION
