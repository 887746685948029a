-- The labels of a chosen ENUM keep their backslashes, also at their end.
CREATE TABLE t (id int PRIMARY KEY, p text);
INSERT INTO t VALUES (1, 'C:\new'), (2, 'a\'), (3, 'x');
-- create: start => false
-- pg: SELECT cdc_bridge.set_column('s', 't', 'p', target_type => $$ENUM('C:\\new', 'a\\', 'x')$$)
-- pg: SELECT cdc_bridge.start_stream('s')
-- check
-- mysql: ALTER TABLE t ALTER p SET DEFAULT 'x'
ALTER TABLE t RENAME p TO q;
INSERT INTO t VALUES (4, 'a\');
