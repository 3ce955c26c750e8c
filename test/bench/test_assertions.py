"""The C code's assertions are compiled in for tests, and left out of benchmarks."""

from bench.postgres import benchmark_cluster
from support.installation import run


def has_assertions(cluster):
    library = cluster.installation.relocated("pkglibdir") / "join_accel.so"
    return "ExceptionalCondition" in run(["nm", "-D", "--undefined-only", library])


def test_only_benchmarks_go_without_assertions(cluster, connection, monkeypatch):
    assert has_assertions(cluster)

    # Or the lines of a second build, which runs nothing, would count as not covered.
    monkeypatch.delenv("JOIN_ACCEL_INSTRUMENT", raising=False)

    # The headers of a server built with --enable-cassert turn them on in any build.
    (server_has_them,) = connection.execute("show debug_assertions").fetchone()
    with benchmark_cluster("16MB") as benchmark:
        assert has_assertions(benchmark) == (server_has_them == "on")
