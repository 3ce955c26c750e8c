-- what: a shop's sales, small enough to load in seconds
create table customers as select g as id, 'country ' || g % 25 as country from generate_series(1, 200000) as s(g);
create table products as select g as id, 'category ' || g % 12 as category, (1 + g % 9973 / 100.0)::numeric(8, 2) as price from generate_series(1, 20000) as s(g);
create table sales as select g as id, (1 + g::bigint * 7919 % 200000)::int as customer_id, (1 + g::bigint * 104729 % 19997)::int as product_id, 1 + g % 9 as quantity, date '2024-01-01' + g % 366 as day from generate_series(1, 3000000) as s(g);
create table refunds as select g * 10 as sale_id from generate_series(1, 300000) as s(g);
create table complaints as select 1 + g * 37 % 200000 as customer_id, 1 + g * 13 % 2000 as product_id from generate_series(1, 2000) as s(g);
-- queries
/* join_and_sum */ select country, sum(quantity) from sales s join customers c on c.id = s.customer_id group by country;
/* star_join */ select category, count(*), sum(quantity * price) from sales s join customers c on c.id = s.customer_id join products p on p.id = s.product_id where country = 'country 7' group by category;
/* anti_join */ select count(*) from sales s where not exists (select 1 from refunds r where r.sale_id = s.id);
/* in_list */ select count(*) from sales where product_id in (3, 141, 592, 653, 5897, 9323, 14626, 18433);
/* correlated_not_in */ select count(*) from products p where id % 1000 not in (select customer_id from complaints c where c.product_id = p.id);
