create index on bucketed.lineitem (l_partkey, l_suppkey);
create index on bucketed.orders (o_custkey);
