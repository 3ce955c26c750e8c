-- what: hashed subplans that go stale if they are compiled twice, or are empty although they have rows
create table small as select i as a, i as b, i % 5 as k from generate_series(1, 50) i;
create table s as select i as id, i % 5 as k from generate_series(1, 2000) i;
create table t as select i as id from generate_series(0, 5000) i;
create table holes as select null::int as y, i as z, nullif(i / 3000, 0) as late from generate_series(1, 3000) i;
-- queries
/* guards_a_mark */ select g, (select count(*) from small where a in (select id from s where id <= g) or b + 0 <> all (select id from s)) from generate_series(0, 30, 10) g;
/* guards_a_mark_in_case */ select g, (select sum(case when a in (select id from s where id <= g) then 1 when b + 0 not in (select id from s where k > 0) then 100 end) from small) from generate_series(0, 30, 10) g;
/* guards_a_mark_in_filter */ select g, (select count(nullif(b + 0 in (select id from s where k > 0), false)) filter (where a in (select id from s where id <= g)) from small) from generate_series(0, 30, 10) g;
/* lifted_from_join_filter */ select g, (select count(*) from small x join small y on x.k = y.k and greatest((x.a in (select id from s where id <= g))::int, y.b / 40) + (x.b in (select id from s where id <= g))::int = y.k) from generate_series(0, 30, 10) g;
/* in_key_and_argument */ select g, (select sum(c * n) from (select (a in (select id from s where id <= g))::int c, avg((b in (select id from s where id <= g))::int) n from small group by 1) x) from generate_series(0, 30, 10) g;
/* only_nulls */ select count(*) from t where id > 4990 or 100 / id in (select y from holes);
/* only_nulls_few_outer_rows */ select count(*) from small where a > 45 or 100 / k in (select y from holes);
/* null_in_each_row */ select count(*) from t where id > 4990 or (id, 100 / id) in (select z, y from holes);
/* one_row_without_null */ select count(*) from small where a > 45 or 100 / a in (select late from holes);
/* nulls_make_unknown */ select count(100 / a in (select y from holes)), count(*) from small;
