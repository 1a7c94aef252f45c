import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest
from PIL import Image

import plainfilm


@pytest.fixture
def data() -> Path:
    folder = Path(os.environ["PLAINFILM_DATA"])
    if not folder.is_dir():
        pytest.skip(f"there is no data in {folder}")
    return folder


@pytest.fixture
def chest(tmp_path: Path) -> Path:
    Image.fromarray(plainfilm.sample()[::2, ::2]).save(tmp_path / "chest.png")
    return tmp_path / "chest.png"


@pytest.fixture
def command() -> Callable[..., list[Any]]:
    """Runs one of the binaries, and gives its lines of JSON."""

    def run(*arguments: str | Path) -> list[Any]:
        done = subprocess.run([*arguments, "--json"], capture_output=True, check=False, text=True)
        assert done.stdout, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    return run
