"""The manual's examples print what it says."""

import os
import shutil
from pathlib import Path

import pytest
from manual import check_examples
from service import Service


@pytest.mark.skipif(not shutil.which("jq"), reason="jq is not installed")
@pytest.mark.parametrize("page", ["../README.md", "gates.md", "fixing.md", "tracks.md"])
def test_examples(page, tmp_path):
    with Service(Path(os.environ["TEST_BINARY"]), tmp_path, tmp_path / "home") as service:
        check_examples(page, tmp_path, service.address)
