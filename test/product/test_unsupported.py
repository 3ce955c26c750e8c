"""The build stops with one clear line on a PostgreSQL that we do not support."""

import pytest

from support.installation import REPOSITORY, CommandError, run


@pytest.mark.parametrize("version", [14, 20])
def test_build_stops(tmp_path, version):
    (tmp_path / "pgxs.mk").write_text(f"MAJORVERSION = {version}\nall:\n")
    with pytest.raises(CommandError) as error:
        run(["make", f"PGXS={tmp_path}/pgxs.mk"], REPOSITORY)
    _, line = str(error.value).splitlines()
    assert "needs PostgreSQL 15 to 19" in line
    assert f"is of {version}" in line
