-- The output plugin by itself: one JSON object for each change.
SET synchronous_commit = on;
CREATE TABLE item (id int PRIMARY KEY, "na""me" text, price numeric, ok bool, body text);
ALTER TABLE item ALTER body SET STORAGE EXTERNAL;
CREATE TABLE note (n float8, t text);
ALTER TABLE note REPLICA IDENTITY FULL;
INSERT INTO item VALUES (9, 'large', 0, true, repeat('x', 9000));
SELECT 'made' FROM pg_create_logical_replication_slot('printed', 'cdc_bridge');

INSERT INTO item VALUES (1, E'a "b"\nc', 1.50, true, NULL), (2, NULL, 'NaN', false, '');
UPDATE item SET price = 2 WHERE id = 1;
UPDATE item SET id = 10 WHERE id = 9;
DELETE FROM item WHERE id = 2;
BEGIN;
INSERT INTO note VALUES (0.1, NULL);
SAVEPOINT undone;
INSERT INTO note VALUES (2, 'never');
ROLLBACK TO undone;
UPDATE note SET t = 'set';
COMMIT;
TRUNCATE item, note;
VACUUM FULL note;
SELECT data FROM pg_logical_slot_get_changes('printed', NULL, NULL);

-- Transactions without printed changes leave no trace.
INSERT INTO note VALUES (1, 'a'), (2, 'b');
CREATE TABLE quiet ();
SELECT data::jsonb->>'action' AS action, data::jsonb ? 'commit_lsn' AS has_position
FROM pg_logical_slot_peek_changes('printed', NULL, NULL, 'include-transactions', 'on');
SELECT data FROM pg_logical_slot_peek_changes('printed', NULL, NULL, 'include-xids', 'on');

SELECT pg_drop_replication_slot('printed');
DROP TABLE item, note, quiet;
