-- A table with a withheld column becomes a partition of one that sends the column.
CREATE TABLE staff (id int PRIMARY KEY, ssn text); INSERT INTO staff VALUES (1, 'SSN-1');
CREATE TABLE people (id int PRIMARY KEY, ssn text) PARTITION BY RANGE (id);
-- create: options => '{"exclude_columns": "staff.ssn"}'
-- sync
ALTER TABLE people ATTACH PARTITION staff DEFAULT;
-- fails: ssn public.staff exclude_columns
-- never sent: SSN-
