"""clang builds the extension without a warning, as gcc must in `make lint`."""

import pytest

from support.installation import Installation


@pytest.mark.ports
def test_clang(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", "clang")
    Installation(tmp_path).install_extension("-Werror")
