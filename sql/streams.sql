-- The functions' arguments and messages, on drafts, which need no MySQL.
\pset tuples_only on
\pset format unaligned
\set url '''mysql://u:s3cret@localhost/d?socket=absent.sock'''
SET client_min_messages = error;
CREATE EXTENSION cdc_bridge;
CREATE TABLE t (id int PRIMARY KEY);

-- check_stream lists every malformed argument.
SELECT severity, object, message
FROM cdc_bridge.check_stream('postgres://u:s3cret@localhost/d', '{a.b.c.d}', '{NULL}', '', 'sideways',
                             options => '{"worker": 1, "copy": 2}');
SELECT cdc_bridge.create_stream('s', :url, direction => 'sideways', start => false);
SELECT cdc_bridge.create_stream('s', :url, tables => NULL);
SELECT cdc_bridge.create_stream('s', :url, tables => array_fill('t'::text, '{10001}'));
SELECT cdc_bridge.create_stream('s', NULL);
SELECT cdc_bridge.create_stream(NULL, :url);
SELECT cdc_bridge.create_stream(' ', :url);
SELECT cdc_bridge.create_stream(repeat('n', 64), :url);
SELECT cdc_bridge.create_stream(:url, 's');

-- A target that cannot be reached refuses a stream, but not a draft.
\set VERBOSITY sqlstate
SELECT cdc_bridge.create_stream('shop', :url);
SELECT cdc_bridge.create_stream('shop', :url, direction => ' To-MySQL ', start => false);
SELECT cdc_bridge.start_stream('shop');
SELECT cdc_bridge.alter_stream('shop', 'mysql://v@localhost/e?socket=absent.sock');
\set VERBOSITY default
SELECT name, url, tables, wanted, revision FROM cdc_bridge.streams;
SELECT stream, url FROM cdc_bridge.secrets;
SELECT name, state, lag FROM cdc_bridge.stream_status;
SELECT slot_name FROM pg_replication_slots WHERE database = current_database();

SELECT cdc_bridge.create_stream('shop', :url, start => false);
SELECT cdc_bridge.stop_stream('Shop');
SELECT cdc_bridge.drop_stream('elsewhere');
SELECT cdc_bridge.alter_stream('shop');
SELECT cdc_bridge.alter_stream('shop', '{"workers": 2}');
SELECT cdc_bridge.resync('shop');
SELECT cdc_bridge.wait_for_sync('shop', '-1s');
SELECT cdc_bridge.skip_transaction('shop', 'last');
SELECT cdc_bridge.skip_transaction('shop', ' 0/00ab ');
SELECT cdc_bridge.skip_transaction('shop', '0/AB'::pg_lsn);

-- Stopping a draft leaves it one.
SELECT cdc_bridge.stop_stream('shop');
SELECT wanted, revision FROM cdc_bridge.streams;

BEGIN READ ONLY;
SELECT cdc_bridge.drop_stream('shop');
ROLLBACK;

BEGIN;
UPDATE pg_extension SET extversion = '0.0.1' WHERE extname = 'cdc_bridge';
DO $$
BEGIN
    PERFORM cdc_bridge.start_stream('shop');
EXCEPTION WHEN object_not_in_prerequisite_state THEN
    RAISE '%', regexp_replace(SQLERRM, '[0-9.]+', 'N');
END
$$;
ROLLBACK;

SELECT cdc_bridge.drop_stream('shop');
SELECT name FROM cdc_bridge.streams UNION ALL SELECT stream FROM cdc_bridge.secrets;

DROP EXTENSION cdc_bridge;
DROP TABLE t;
