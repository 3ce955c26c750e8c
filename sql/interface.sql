-- Whether this warns depends on what the server preloads.
SET client_min_messages = error;
CREATE EXTENSION IF NOT EXISTS join_accel;
RESET client_min_messages;

SELECT version = extversion AS library_matches
FROM join_accel_status(), pg_extension WHERE extname = 'join_accel';

SELECT name, boot_val, unit, context FROM pg_settings
WHERE name LIKE 'join\_accel.%' ORDER BY name COLLATE "C";

SET join_accel.simd = scalar;
SELECT simd FROM join_accel_status();

\set VERBOSITY sqlstate
SET join_accel.batch_size = 0;
SET join_accel.batch_size = 8193;
SET join_accel.simd = mmx;
SET join_accel.mistyped = on;
