"""clang builds the extension without a warning, as gcc must in `make lint`."""

import pytest

from tools.strict_build import build_strictly


@pytest.mark.ports
def test_clang(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "clang")
    build_strictly(tmp_path)
