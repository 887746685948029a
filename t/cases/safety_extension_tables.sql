-- An extension's table joins only by name.
CREATE TABLE t (id int PRIMARY KEY);
CREATE TABLE jobs (id int PRIMARY KEY, command text); INSERT INTO jobs VALUES (1, 'JOB-1');
ALTER EXTENSION plpgsql ADD TABLE jobs;
CREATE PUBLICATION everything FOR TABLES IN SCHEMA public;
-- holds in pg: SELECT count(*) = 1 FROM cdc_bridge.check_stream('$URL') WHERE message ~ 'extension plpgsql.*public.jobs'
-- create: publication => 'everything'
-- sync
-- never sent: JOB-
-- pg: SELECT cdc_bridge.add_table('s', 'jobs')
