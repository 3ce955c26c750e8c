\echo Use "ALTER EXTENSION join_accel UPDATE TO '1.1'" to load this file. \quit

-- The cache's functions check their caller's rights themselves.

CREATE FUNCTION join_accel_cache_fill(regclass, columns name[] DEFAULT NULL) RETURNS bigint
AS 'MODULE_PATHNAME' LANGUAGE C;

COMMENT ON FUNCTION join_accel_cache_fill(regclass, name[]) IS
'cache columns of a table or of all its partitions now, and return the pages covered';

CREATE FUNCTION join_accel_cache_drop(regclass DEFAULT NULL) RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C;

COMMENT ON FUNCTION join_accel_cache_drop(regclass) IS
'delete the cache files of a table, or of the whole database';

CREATE FUNCTION join_accel_cache_columns(
    OUT table_name regclass, OUT column_name name,
    OUT bytes bigint, OUT pages bigint, OUT uses bigint) RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C;

CREATE VIEW join_accel_cache AS SELECT * FROM join_accel_cache_columns();

COMMENT ON VIEW join_accel_cache IS 'the cached columns that the current user may read';

GRANT SELECT ON join_accel_cache TO PUBLIC;

CREATE FUNCTION join_accel_counters(
    OUT datid oid, OUT accelerated bigint,
    OUT declined_cheap bigint, OUT declined_early_stop bigint, OUT declined_volatile bigint,
    OUT declined_switched_off bigint, OUT declined_other bigint,
    OUT rows_scanned bigint, OUT spills bigint, OUT spilled_bytes bigint,
    OUT cache_pages bigint) RETURNS SETOF record
AS 'MODULE_PATHNAME' LANGUAGE C ROWS 10;

CREATE FUNCTION join_accel_counting_since() RETURNS timestamptz
AS 'MODULE_PATHNAME' LANGUAGE C;

-- A race with a reset can leave a database with two sets of counters.
CREATE VIEW join_accel_stats AS
SELECT d.oid AS datid, d.datname,
    coalesce(sum(accelerated), 0)::bigint AS accelerated,
    coalesce(sum(declined_cheap), 0)::bigint AS declined_cheap,
    coalesce(sum(declined_early_stop), 0)::bigint AS declined_early_stop,
    coalesce(sum(declined_volatile), 0)::bigint AS declined_volatile,
    coalesce(sum(declined_switched_off), 0)::bigint AS declined_switched_off,
    coalesce(sum(declined_other), 0)::bigint AS declined_other,
    coalesce(sum(rows_scanned), 0)::bigint AS rows_scanned,
    coalesce(sum(spills), 0)::bigint AS spills,
    coalesce(sum(spilled_bytes), 0)::bigint AS spilled_bytes,
    coalesce(sum(cache_pages), 0)::bigint AS cache_pages,
    join_accel_counting_since() AS stats_reset
FROM pg_catalog.pg_database d LEFT JOIN join_accel_counters() c ON c.datid = d.oid
GROUP BY d.oid, d.datname;

COMMENT ON VIEW join_accel_stats IS 'what join_accel has done in each database, over all sessions';

GRANT SELECT ON join_accel_stats TO PUBLIC;

CREATE FUNCTION join_accel_stats_reset() RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C;

COMMENT ON FUNCTION join_accel_stats_reset() IS 'clear join_accel_stats, for all databases';

REVOKE ALL ON FUNCTION join_accel_stats_reset() FROM PUBLIC;

CREATE FUNCTION join_accel_compare(statement text,
    OUT stock_ms float8, OUT accel_ms float8, OUT rows_agree boolean,
    OUT stock_rows bigint, OUT plan text, OUT caveat text)
AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

COMMENT ON FUNCTION join_accel_compare(text) IS
'run a query with join_accel on and off in one snapshot, and compare times and rows';
