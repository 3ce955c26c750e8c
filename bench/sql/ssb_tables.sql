-- The tables of the Star Schema Benchmark (O'Neil, O'Neil and Chen), derived from the TPC-H tables.
-- Money is in cents. Dimensions keep TPC-H's sizes; cities and brands are made from the keys.
create schema ssb;

create table ssb.customer as
select c_custkey, c_name, c_address,
    (rpad(n_name, 9) || c_custkey % 10)::char(10) as c_city,
    n_name::char(15) as c_nation, r_name::char(12) as c_region, c_phone, c_mktsegment
from public.customer
    join public.nation on n_nationkey = c_nationkey
    join public.region on r_regionkey = n_regionkey
order by c_custkey;

create table ssb.supplier as
select s_suppkey, s_name, s_address,
    (rpad(n_name, 9) || s_suppkey % 10)::char(10) as s_city,
    n_name::char(15) as s_nation, r_name::char(12) as s_region, s_phone
from public.supplier
    join public.nation on n_nationkey = s_nationkey
    join public.region on r_regionkey = n_regionkey
order by s_suppkey;

create table ssb.part as
select p_partkey, p_name,
    ('MFGR#' || substr(p_brand, 7, 1))::char(6) as p_mfgr,
    ('MFGR#' || substr(p_brand, 7, 2))::char(7) as p_category,
    ('MFGR#' || substr(p_brand, 7, 2) || 1 + p_partkey % 40)::char(9) as p_brand1,
    split_part(p_name, ' ', 1)::varchar(11) as p_color, p_type, p_size, p_container
from public.part;

create table ssb.dates as
select to_char(day, 'YYYYMMDD')::int as d_datekey,
    to_char(day, 'FMMonth FMDD, YYYY')::char(18) as d_date,
    to_char(day, 'Day')::char(9) as d_dayofweek,
    to_char(day, 'Month')::char(9) as d_month,
    extract(year from day)::int as d_year,
    to_char(day, 'YYYYMM')::int as d_yearmonthnum,
    to_char(day, 'MonYYYY')::char(7) as d_yearmonth,
    extract(doy from day)::int as d_daynuminyear,
    to_char(day, 'WW')::int as d_weeknuminyear
from generate_series(timestamp '1992-01-01', '1998-12-31', '1 day') as days (day);

create table ssb.lineorder as
select l_orderkey as lo_orderkey, l_linenumber as lo_linenumber, o_custkey as lo_custkey,
    l_partkey as lo_partkey, l_suppkey as lo_suppkey,
    to_char(o_orderdate::timestamp, 'YYYYMMDD')::int as lo_orderdate,
    o_orderpriority as lo_orderpriority, o_shippriority::char(1) as lo_shippriority,
    l_quantity::int as lo_quantity, (l_extendedprice * 100)::int as lo_extendedprice,
    (o_totalprice * 100)::int as lo_ordtotalprice, (l_discount * 100)::int as lo_discount,
    (l_extendedprice * (1 - l_discount) * 100)::int as lo_revenue,
    (ps_supplycost * 100)::int as lo_supplycost, (l_tax * 100)::int as lo_tax,
    to_char(l_commitdate::timestamp, 'YYYYMMDD')::int as lo_commitdate, l_shipmode as lo_shipmode
from public.lineitem
    join public.orders on o_orderkey = l_orderkey
    join public.partsupp on ps_partkey = l_partkey and ps_suppkey = l_suppkey
order by l_orderkey, l_linenumber;

alter table ssb.customer add primary key (c_custkey);
alter table ssb.supplier add primary key (s_suppkey);
alter table ssb.part add primary key (p_partkey);
alter table ssb.dates add primary key (d_datekey);
alter table ssb.lineorder add primary key (lo_orderkey, lo_linenumber);
