\echo Use "ALTER EXTENSION join_accel UPDATE TO '1.1'" to load this file. \quit

-- The functions check their caller's rights themselves.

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
