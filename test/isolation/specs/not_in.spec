# DELETE and UPDATE ... WHERE NOT IN against concurrent updates.
#
# A row that changed under the statement is checked again (EvalPlanQual), with its
# new values but the subquery's old snapshot.  Each permutation is run with
# join_accel forced and then off, and must print the same rows both times.

setup
{
  CREATE TABLE parent (id int, shop int);
  INSERT INTO parent SELECT g, 1 FROM generate_series(1, 20000) AS g;
  CREATE TABLE child (name text, parent int, shop int DEFAULT 1);
  INSERT INTO child VALUES ('adopted', -1), ('nulled', -2), ('moved', -3),
    ('untouched', -4), ('abandoned', 5), ('late parent', -6), ('shopless', -7);
  INSERT INTO child SELECT 'other', g FROM generate_series(1, 6000) AS g;
  ANALYZE parent, child;
}

teardown { DROP TABLE parent, child; }

session writer
step change
{
  BEGIN;
  UPDATE child SET parent = 1 WHERE name = 'adopted';
  UPDATE child SET parent = NULL WHERE name = 'nulled';
  UPDATE child SET parent = -30 WHERE name = 'moved';
  UPDATE child SET parent = -5 WHERE name = 'abandoned';
  UPDATE child SET parent = -60 WHERE name = 'late parent';
  UPDATE child SET parent = NULL, shop = 2 WHERE name = 'shopless';
  INSERT INTO parent VALUES (-60, 1);
}
step commit { COMMIT; }

session cleaner
setup { LOAD 'join_accel'; RESET ALL; }
step forced { SET join_accel.force = on; }
step stock { SET join_accel.enabled = off; }
step spilling { SET work_mem = '64kB'; }
step explain
{
  EXPLAIN (COSTS OFF) DELETE FROM child WHERE parent NOT IN (SELECT id FROM parent);
}
step delete
{
  DELETE FROM child WHERE parent NOT IN (SELECT id FROM parent) RETURNING name, parent;
}
step update
{
  UPDATE child c SET name = upper(name)
  WHERE name <> 'other' AND parent NOT IN (SELECT id FROM parent p WHERE p.shop = c.shop)
  RETURNING name, parent;
}

permutation forced explain
permutation forced change delete commit
permutation forced spilling change delete commit
permutation stock change delete commit
permutation forced change update commit
permutation forced spilling change update commit
permutation stock change update commit
