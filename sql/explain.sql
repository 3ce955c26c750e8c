LOAD 'join_accel';
SET join_accel.force = on;
SET max_parallel_workers_per_gather = 0;

CREATE TABLE customers AS
SELECT id, id % 3 AS region FROM generate_series(1, 30) id;
CREATE TABLE orders AS
SELECT id, id % 40 AS customer, id % 7 AS amount FROM generate_series(1, 1000) id;
ANALYZE customers, orders;

PREPARE revenue AS
SELECT region, count(*), sum(amount)
FROM orders o JOIN customers c ON o.customer = c.id AND o.amount > c.region
WHERE o.amount IN (1, 2, 3)
GROUP BY region HAVING count(*) > 1 ORDER BY region;

EXPLAIN (COSTS OFF) EXECUTE revenue;
EXPLAIN (COSTS OFF, VERBOSE) SELECT max(o.amount + c.region)
FROM orders o FULL JOIN customers c ON o.customer = c.id;
EXECUTE revenue;

SET join_accel.log_declined = on;
SELECT count(*) FROM orders o LEFT JOIN customers c ON o.customer < c.id + 0 * random();

DROP TABLE customers, orders;
