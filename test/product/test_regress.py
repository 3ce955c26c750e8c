"""`make installcheck`, that is pg_regress and any isolation specs, passes."""

from support.cluster import Cluster
from support.installation import REPOSITORY, CommandError, run


def test_installcheck(tmp_path):
    (tmp_path / "tree").symlink_to(REPOSITORY)  # make cannot bear a space in a path
    # Default settings, as on the server of someone who has just run `make install`.
    with Cluster({"session_preload_libraries": ""}) as cluster:
        make = ["make", "-s", "-f", "tree/Makefile", "installcheck"]
        try:
            output = run(
                [*make, *cluster.installation.make_variables()],
                tmp_path,
                cluster.client_environment(),
            )
        except CommandError as error:
            differences = [
                path.read_text()
                for pattern in ("regression.diffs", "output_iso/regression.diffs")
                for path in tmp_path.glob(pattern)
            ]
            raise AssertionError("\n".join([str(error), *differences])) from None
    assert "tests passed" in output
