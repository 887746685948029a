CREATE TABLE checked (id int PRIMARY KEY, b int); INSERT INTO checked VALUES (1, 1);
CREATE TABLE parted AS TABLE checked; CREATE TABLE packed AS TABLE checked;
CREATE TABLE noted AS TABLE checked; CREATE TABLE preset AS SELECT *, 1 AS n FROM checked;
ALTER TABLE parted ADD PRIMARY KEY (id); ALTER TABLE packed ADD PRIMARY KEY (id);
ALTER TABLE noted ADD PRIMARY KEY (id); ALTER TABLE preset ADD PRIMARY KEY (id);
-- start
-- mysql: ALTER TABLE checked ADD CONSTRAINT mine CHECK (b >= 0)
-- mysql: ALTER TABLE parted PARTITION BY HASH (id) PARTITIONS 2
-- mysql: ALTER TABLE packed ROW_FORMAT = COMPRESSED
-- mysql: ALTER TABLE noted MODIFY b INT COMMENT 'mine'
-- mysql: ALTER TABLE preset ALTER b SET DEFAULT 7, ALTER n SET DEFAULT 8, COMMENT 'mine'
-- pg: SELECT cdc_bridge.stop_stream('s'), cdc_bridge.start_stream('s')
-- copies: 5
ALTER TABLE preset RENAME b TO c; ALTER TABLE preset ALTER n TYPE text;
ALTER TABLE checked RENAME b TO c; ALTER TABLE noted ALTER b SET NOT NULL;
-- check
SELECT cdc_bridge.resync('s');
-- check
-- holds in mysql: SELECT count(*) = 1 FROM information_schema.TABLE_CONSTRAINTS WHERE CONSTRAINT_NAME = 'mine'
-- holds in mysql: SELECT count(*) = 2 FROM information_schema.PARTITIONS WHERE TABLE_NAME = 'parted'
-- holds in mysql: SELECT ROW_FORMAT = 'Compressed' FROM information_schema.TABLES WHERE TABLE_NAME = 'packed'
-- holds in mysql: SELECT count(*) = 1 FROM information_schema.COLUMNS WHERE TABLE_NAME = 'noted' AND COLUMN_COMMENT = 'mine'
-- holds in mysql: SELECT TABLE_COMMENT LIKE '% mine' FROM information_schema.TABLES WHERE TABLE_NAME = 'preset'
-- mysql: INSERT INTO preset (id) VALUES (2)
-- holds in mysql: SELECT c = 7 AND n = '8' FROM preset WHERE id = 2
