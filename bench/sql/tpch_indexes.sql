create index on lineitem (l_partkey, l_suppkey);
create index on orders (o_custkey);
