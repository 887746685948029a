-- A partition with a withheld column is detached, and attached to a table that streams that column.
CREATE TABLE archive (id int PRIMARY KEY, ssn text) PARTITION BY RANGE (id);
CREATE TABLE users (id int PRIMARY KEY, ssn text) PARTITION BY RANGE (id);
CREATE TABLE users_1 PARTITION OF users FOR VALUES FROM (0) TO (10);
INSERT INTO users VALUES (1, 'SSN-1');
-- create: options => '{"exclude_columns": "users.ssn"}'
-- sync
ALTER TABLE users DETACH PARTITION users_1;
-- sync
-- never sent: SSN-
ALTER TABLE archive ATTACH PARTITION users_1 FOR VALUES FROM (0) TO (10);
-- fails: archive ssn exclude_columns
-- never sent: SSN-
