"""A table for sorts, windows and aggregates, and the modes in which each must agree."""

from support.cluster import Connection, Settings
from test.helpers.oracle import ON, PARALLEL, SMALL_MEMORY

UNFORCED: Settings = {**ON, "join_accel.min_cost": 0}

MODES: dict[str, Settings] = {
    "unforced": UNFORCED,
    "small_batches": {"join_accel.batch_size": 7},
    "small_memory": SMALL_MEMORY,
    "parallel": PARALLEL,
}

NROWS = 6000


def create_facts(connection: Connection) -> None:
    """Column id is unique; few, some and most have 3, about 40 and 2,500 values."""
    connection.execute(f"""
        create type mood as enum ('sad', 'fine', 'glad');
        create table facts as
        select id, nullif(a % 4, 3) few, nullif(b % 41, 0) "some", c % 2500 most,
            (array[-9223372036854775808, 9223372036854775807, null,
                   a::bigint * b])[least(c % 50, 3) + 1] big,
            nullif((a % 100000 - 50000) / 100.0, 0)::numeric(12, 2) price,
            case when id % 997 = 0 then 'NaN' when id % 991 = 0 then '-Infinity'
                 when id % 983 = 0 then 1e40 else round(b / 7.0, a % 5) end ragged,
            case when id % 500 = 0 then 'NaN' when id % 499 = 0 then 'Infinity'
                 else (a % 2001 - 1000) / 8.0::float8 end f8,
            (b % 201 / 4.0 - 25)::float4 f4,
            nullif(a % 3, 2) = 0 flag,
            (enum_range(null::mood))[b % 4] mood,
            date '2024-01-01' + c % 700 "day",
            timestamptz '2024-01-01 00:00+00' + a * interval '1 ms' "at",
            nullif(b % 900, 0) * interval '1 h' + c % 3 * interval '1 year' span,
            md5((c % 4000)::text)::uuid "uuid",
            (array['', 'a', 'A', 'é', 'ab', 'ab ', 'abcdefg', 'abcdefgh'])[a % 9] word,
            (array['', 'https://example.com/', repeat('long ', 30)])[b % 3 + 1]
                || left(md5(c::text), a % 20) url,
            case when id % 1500 = 0 then repeat('z', 9000) || a
                 else md5(a::text) end "text"
        from generate_series(1, {NROWS}) id,
            lateral (select hashint4(id) & 2147483647 a,
                            hashint4(id + 100000) & 2147483647 b,
                            hashint4(id + 200000) & 2147483647 c) h;
        analyze facts""")
