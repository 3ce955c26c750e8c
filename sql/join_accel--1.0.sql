\echo Use "CREATE EXTENSION join_accel" to load this file. \quit

-- Creating a C function loads the library, which turns it on in this session.

CREATE FUNCTION join_accel_enable() RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C;

COMMENT ON FUNCTION join_accel_enable() IS
'make new sessions of this database load join_accel';

CREATE FUNCTION join_accel_disable() RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C;

COMMENT ON FUNCTION join_accel_disable() IS
'undo join_accel_enable()';

CREATE FUNCTION join_accel_status(OUT version text, OUT preloaded boolean, OUT simd text)
AS 'MODULE_PATHNAME' LANGUAGE C;

COMMENT ON FUNCTION join_accel_status() IS
'the library''s version, whether new sessions load it, and the instruction set in use';

-- A preloaded library that is missing refuses every login, so dropping the
-- extension also disables it.  An event trigger cannot see its own extension
-- go; it calls on the library to watch.  It does so only where the library is
-- preloaded, so that elsewhere a DROP neither loads it nor needs it.

CREATE FUNCTION join_accel_watch_drop() RETURNS void
AS 'MODULE_PATHNAME' LANGUAGE C;

REVOKE ALL ON FUNCTION join_accel_watch_drop() FROM PUBLIC;

CREATE FUNCTION join_accel_before_drop() RETURNS event_trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF EXISTS (SELECT FROM pg_db_role_setting, unnest(setconfig) AS entry
               WHERE entry LIKE 'session_preload_libraries=%join_accel%')
       OR EXISTS (SELECT FROM pg_settings WHERE name = 'join_accel.enabled')
    THEN
        EXECUTE (SELECT format('SELECT %s.join_accel_watch_drop()', extnamespace::regnamespace)
                 FROM pg_extension WHERE extname = 'join_accel');
    END IF;
END
$$;

REVOKE ALL ON FUNCTION join_accel_before_drop() FROM PUBLIC;

CREATE EVENT TRIGGER join_accel_before_drop ON ddl_command_start
WHEN TAG IN ('DROP EXTENSION', 'DROP SCHEMA', 'DROP OWNED')
EXECUTE FUNCTION join_accel_before_drop();

ALTER EVENT TRIGGER join_accel_before_drop ENABLE ALWAYS;

-- CREATE EXTENSION shows nothing milder than a warning.
DO $$
BEGIN
    IF NOT (SELECT preloaded FROM join_accel_status()) THEN
        RAISE WARNING 'join_accel is on in this session only'
        USING HINT = 'Run "SELECT join_accel_enable();" to turn it on in every new session of this database.';
    END IF;
END
$$;
