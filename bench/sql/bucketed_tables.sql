-- Hash-partitioned copies of the three large tables of TPC-H Q5. Orders and lineitem share a key.
create schema bucketed;
create table bucketed.customer (like public.customer) partition by hash (c_custkey);
create table bucketed.orders (like public.orders) partition by hash (o_orderkey);
create table bucketed.lineitem (like public.lineitem) partition by hash (l_orderkey);

-- No line of the block but the last may end in a semicolon, which would end the statement.
do $$ declare parent text; begin
    foreach parent in array array['customer', 'orders', 'lineitem'] loop
        for remainder in 0..15 loop
            execute format(
                'create table bucketed.%I partition of bucketed.%I for values with (modulus 16, remainder %s)',
                parent || '_' || remainder, parent, remainder); end loop; end loop; end $$;

insert into bucketed.customer select * from public.customer;
insert into bucketed.orders select * from public.orders;
insert into bucketed.lineitem select * from public.lineitem;

alter table bucketed.customer add primary key (c_custkey);
alter table bucketed.orders add primary key (o_orderkey);
alter table bucketed.lineitem add primary key (l_orderkey, l_linenumber);
