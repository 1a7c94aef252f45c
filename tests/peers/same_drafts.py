"""Compares two outputs of `draft --json`, and fails if a finding or a text differs.

Usage: same_drafts.py FIRST.jsonl SECOND.jsonl [TOLERANCE]
With a tolerance, it fails only if a probability differs by more.
"""

import json
import sys
from pathlib import Path


def main(first_file: str, second_file: str, tolerance: str = "") -> None:
    files = first_file, second_file
    first, second = ([json.loads(it) for it in Path(f).read_text().splitlines()] for f in files)
    largest, differing = 0.0, 0
    for ours, theirs in zip(first, second, strict=True):
        pairs = [(ours, theirs, "abnormal_probability")] + [
            (finding, theirs["findings"].get(name, {}), "probability")
            for name, finding in ours["findings"].items()
        ]
        for one, other, key in pairs:
            largest = max(largest, abs((one.pop(key) or 0) - (other.pop(key, 0) or 0)))
        if ours != theirs:
            differing += 1
            print("differs:", ours["files"], [key for key in ours if ours[key] != theirs[key]])
    drafted = sum(answer["status"] == "drafted" for answer in first)
    print(f"{len(first)} answers, {drafted} drafted, {differing} differ")
    print(f"the largest difference in a probability is {largest:.6f}")
    sys.exit(drafted == 0 or (largest > float(tolerance) if tolerance else differing > 0))


if __name__ == "__main__":
    main(*sys.argv[1:])
