-- Rows change while their table or partition is unlogged, within one transaction.
CREATE TABLE refilled (id int PRIMARY KEY); INSERT INTO refilled VALUES (1), (2);
CREATE TABLE updated (id int PRIMARY KEY, v int); INSERT INTO updated VALUES (1, 1);
CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF parts DEFAULT;
INSERT INTO parts VALUES (1), (11);
CREATE TABLE unharmed (id int PRIMARY KEY); INSERT INTO unharmed VALUES (1);
-- start
BEGIN;
SAVEPOINT kept; ALTER TABLE refilled SET UNLOGGED; RELEASE kept; DELETE FROM refilled;
ALTER TABLE refilled SET LOGGED; INSERT INTO refilled VALUES (1);
ALTER TABLE updated SET UNLOGGED; UPDATE updated SET v = 2; ALTER TABLE updated SET LOGGED;
ALTER TABLE low SET UNLOGGED; DELETE FROM low; ALTER TABLE low SET LOGGED;
SAVEPOINT undone; ALTER TABLE unharmed SET UNLOGGED; ROLLBACK TO undone; TRUNCATE unharmed;
COMMIT;
-- copies: 7
VACUUM FULL refilled;
-- copies: 7
