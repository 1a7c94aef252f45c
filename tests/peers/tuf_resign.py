"""Changes a field of every release, and signs the repository again with the reference library.

Usage: tuf_resign.py REPO KEYS FIELD NUMBER
"""

import sys
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives.serialization import load_der_private_key
from securesystemslib.signer import CryptoSigner
from tuf.api.metadata import Metadata, MetaFile


def main(repo: str, keys: str, field: str, number: str) -> None:
    folder = Path(repo, "metadata")

    def read(name: str) -> Any:
        return Metadata.from_file(str(folder / name))

    def write(metadata: Any, role: str) -> MetaFile:
        root = read("1.root.json").signed
        secret = load_der_private_key(next(Path(keys).glob(f"{role}-*.key")).read_bytes(), None)
        metadata.signed.version += 1
        metadata.sign(CryptoSigner(secret, root.keys[root.roles[role].keyids[0]]))
        prefix = "" if role == "timestamp" else f"{metadata.signed.version}."
        metadata.to_file(str(folder / f"{prefix}{role}.json"))
        return MetaFile(metadata.signed.version)

    timestamp = read("timestamp.json")
    version = timestamp.signed.snapshot_meta.version
    snapshot, targets = read(f"{version}.snapshot.json"), read(f"{version}.targets.json")
    for target in targets.signed.targets.values():
        target.custom[field] = int(number)
    snapshot.signed.meta["targets.json"] = write(targets, "targets")
    timestamp.signed.snapshot_meta = write(snapshot, "snapshot")
    write(timestamp, "timestamp")


if __name__ == "__main__":
    main(*sys.argv[1:])
