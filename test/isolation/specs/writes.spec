# Joins that change or lock rows, against concurrent updates and deletes.
#
# A row that changed under the statement is checked again (EvalPlanQual) with the rows
# that it was joined with.  Each statement is run with join_accel forced and then off,
# in READ COMMITTED and in REPEATABLE READ, and must print the same both times.

setup
{
  CREATE TABLE account (id int, owner int, balance int) PARTITION BY RANGE (id);
  CREATE TABLE account_low PARTITION OF account FOR VALUES FROM (0) TO (4);
  CREATE TABLE account_high PARTITION OF account DEFAULT;
  INSERT INTO account SELECT g, g, 0 FROM generate_series(1, 8) AS g;
  CREATE TABLE payment (owner int, amount int);
  INSERT INTO payment SELECT g, 10 * g FROM generate_series(1, 6) AS g;
  CREATE TABLE repeated AS SELECT p.* FROM payment AS p, generate_series(1, 3);
  ANALYZE account, payment, repeated;
}

teardown { DROP TABLE account, payment, repeated; }

session writer
step change
{
  BEGIN;
  UPDATE account SET balance = 1 WHERE id IN (1, 7);
  UPDATE account SET owner = 99 WHERE id = 2;
  UPDATE account SET owner = 5 WHERE id IN (4, 8);
  DELETE FROM account WHERE id = 3;
  UPDATE payment SET amount = -1 WHERE owner = 5;
}
step commit { COMMIT; }

session joiner
setup { LOAD 'join_accel'; RESET ALL; SET enable_nestloop = off; }
step forced { SET join_accel.force = on; }
step stock { SET join_accel.enabled = off; }
step repeatable { SET default_transaction_isolation = 'repeatable read'; }
step update_from
{
  UPDATE account a SET balance = balance + amount FROM repeated r WHERE r.owner = a.owner;
}
step update_grouped
{
  WITH total AS MATERIALIZED (SELECT owner, sum(amount) FROM repeated GROUP BY 1)
  UPDATE account a SET balance = balance + sum + (SELECT count(*) FROM total)
  FROM total t WHERE t.owner = a.owner;
}
step delete_using
{
  DELETE FROM account a USING repeated r WHERE r.owner = a.owner AND balance < amount - 9;
}
step delete_exists
{
  DELETE FROM account a
  WHERE EXISTS (SELECT FROM repeated r WHERE r.owner = a.owner AND amount > balance);
}
step delete_not_exists
{
  DELETE FROM account a WHERE NOT EXISTS (SELECT FROM payment p WHERE p.owner = a.owner);
}
step merge
{
  MERGE INTO account a USING payment p ON p.owner = a.owner
  WHEN MATCHED THEN UPDATE SET balance = balance + amount
  WHEN NOT MATCHED THEN INSERT VALUES (100 + p.owner, p.owner, amount);
}
step lock
{
  SELECT * FROM (SELECT * FROM account JOIN payment USING (owner) FOR UPDATE) AS locked
  ORDER BY id;
}
step show { SELECT * FROM account ORDER BY id; }

permutation forced change update_from commit show
permutation stock change update_from commit show
permutation forced repeatable change update_from commit
permutation stock repeatable change update_from commit
permutation forced change update_grouped commit show
permutation stock change update_grouped commit show
permutation forced repeatable change update_grouped commit
permutation stock repeatable change update_grouped commit
permutation forced change delete_using commit show
permutation stock change delete_using commit show
permutation forced repeatable change delete_using commit
permutation stock repeatable change delete_using commit
permutation forced change delete_exists commit show
permutation stock change delete_exists commit show
permutation forced repeatable change delete_exists commit
permutation stock repeatable change delete_exists commit
permutation forced change delete_not_exists commit show
permutation stock change delete_not_exists commit show
permutation forced repeatable change delete_not_exists commit
permutation stock repeatable change delete_not_exists commit
permutation forced change merge commit show
permutation stock change merge commit show
permutation forced repeatable change merge commit
permutation stock repeatable change merge commit
permutation forced change lock commit show
permutation stock change lock commit show
permutation forced repeatable change lock commit
permutation stock repeatable change lock commit
