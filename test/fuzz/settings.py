"""Random settings, none of which may change an answer."""

from random import Random

from support.cluster import Connection, Settings
from test.helpers.oracle import PARALLEL, outcome

STOCK_SWITCHES = (
    "enable_hashagg",
    "enable_indexscan",
    "enable_material",
    "enable_memoize",
    "enable_mergejoin",
    "enable_nestloop",
    "enable_partition_pruning",
    "enable_sort",
)
ADAPTIVE_SWITCHES = (
    "join_accel.enable_adaptive_join",
    "join_accel.enable_adaptive_scan",
    "join_accel.enable_decorrelation",
)


class SettingsChooser:
    def __init__(self, connection: Connection) -> None:
        """Asks the server, so that a new switch is fuzzed without being listed."""
        self.switches = [
            name
            for (name,) in connection.execute(
                "select name from pg_settings"
                " where name like 'join_accel.enable\\_%' order by name"
            )
        ]
        self.simd_levels = [
            level
            for level in ("scalar", "avx2", "avx512", "neon")
            if not outcome(connection, f"set join_accel.simd = {level}").sqlstate
        ]

    def choose(self, random: Random) -> Settings:
        settings: dict[str, object] = {}

        def sometimes(odds: float, name: str, *values: object) -> None:
            if random.random() < odds:
                settings[name] = random.choice(values)

        sometimes(0.5, "join_accel.force", "on")
        if not settings:
            # The tables are small, and few plans cost as much as the default.
            sometimes(0.9, "join_accel.min_cost", 0)
            # Planning again to decorrelate is priced in operators.
            sometimes(0.5, "cpu_operator_cost", 0.00001)
            sometimes(0.25, "enable_seqscan", "off")
            sometimes(0.2, "enable_hashjoin", "off")
        sometimes(0.5, "random_page_cost", 0.1, 1.1, 1.1, 40)
        sometimes(0.6, "join_accel.batch_size", 1, 2, 3, 7, 16, 64, 65, 8192)
        sometimes(0.5, "join_accel.simd", *self.simd_levels)
        sometimes(0.3, "join_accel.verify_cache", "on")
        sometimes(0.15, "join_accel.broadcast_threshold", 0, 1)
        sometimes(0.7, "work_mem", "64kB", "64kB", "64kB", "256kB")
        sometimes(0.7, "hash_mem_multiplier", 1)
        sometimes(0.7, "plan_cache_mode", "force_generic_plan")
        sometimes(
            0.3, "timezone", "America/Sao_Paulo", "Pacific/Apia", "Asia/Kathmandu"
        )
        sometimes(0.2, "join_collapse_limit", 1)
        sometimes(0.2, "enable_partitionwise_join", "on")
        sometimes(0.2, "enable_partitionwise_aggregate", "on")
        for switch in (*self.switches, *STOCK_SWITCHES):
            sometimes(0.15 if switch in ADAPTIVE_SWITCHES else 0.07, switch, "off")
        # Rare, because starting workers takes longer than ten queries.
        if random.random() < 0.05:
            settings |= PARALLEL
            sometimes(0.3, "parallel_leader_participation", "off")
            sometimes(0.1, "max_parallel_workers", 0, 1)
            sometimes(0.2, "enable_parallel_hash", "off")
        return settings
