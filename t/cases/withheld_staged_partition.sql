-- A table is loaded in an excluded schema, moved out of it, and attached to a streamed table.
CREATE TABLE sales (id int PRIMARY KEY, t int) PARTITION BY RANGE (id); CREATE TABLE sales_0 PARTITION OF sales FOR VALUES FROM (0) TO (10); INSERT INTO sales VALUES (1,1);
CREATE SCHEMA staging;
-- start: exclude => '{staging.*}'
CREATE TABLE staging.sales_1 (LIKE sales INCLUDING ALL); INSERT INTO staging.sales_1 VALUES (11,1);
ALTER TABLE staging.sales_1 SET SCHEMA public; ALTER TABLE sales ATTACH PARTITION sales_1 FOR VALUES FROM (10) TO (20);
INSERT INTO sales VALUES (12,1);
