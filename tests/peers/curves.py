"""Prints the curves that TensorBoard reads in a folder, as JSON: steps and values by tag."""

import json
import sys

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

events = EventAccumulator(sys.argv[1]).Reload()
tags = events.Tags()["scalars"]
print(json.dumps({tag: [[it.step, it.value] for it in events.Scalars(tag)] for tag in tags}))
