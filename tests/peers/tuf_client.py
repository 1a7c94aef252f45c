"""Verifies a repository with the reference TUF client, and prints each release's number and hash.

Usage: tuf_client.py URL ROOT.json
"""

import hashlib
import json
import sys
import tempfile
from pathlib import Path

from tuf.api.metadata import Metadata, Targets
from tuf.ngclient import Updater


def main(url: str, root: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        client = Updater(
            metadata_dir=folder,
            metadata_base_url=f"{url}/metadata/",
            target_dir=folder,
            target_base_url=f"{url}/targets/",
            bootstrap=Path(root).read_bytes(),
        )
        client.refresh()
        for name in sorted(Metadata[Targets].from_file(f"{folder}/targets.json").signed.targets):
            target = client.get_targetinfo(name)
            assert target is not None
            content = Path(client.download_target(target)).read_bytes()
            digest = hashlib.sha256(content).hexdigest()
            print(json.dumps({"release": target.custom["number"], "sha256": digest}))


if __name__ == "__main__":
    main(*sys.argv[1:])
