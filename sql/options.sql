-- Options: their defaults, spellings and limits.  Drafts need no MySQL.
\pset tuples_only on
\pset format unaligned
SET client_min_messages = error;
CREATE EXTENSION cdc_bridge;
SELECT cdc_bridge.create_stream('s', 'mysql://u@localhost/d?socket=absent.sock', start => false);
CREATE FUNCTION set(given jsonb) RETURNS text LANGUAGE sql AS $$
    SELECT cdc_bridge.alter_stream('s', options => (
        SELECT jsonb_object_agg(name, NULL) FROM cdc_bridge.stream_options));
    SELECT cdc_bridge.alter_stream('s', options => given);
    SELECT options::text FROM cdc_bridge.streams
$$;

SELECT name, value, value = default_value FROM cdc_bridge.stream_options
WHERE name <> 'max_retained_wal';
SELECT pg_size_bytes(value) > 0 FROM cdc_bridge.stream_options WHERE name = 'max_retained_wal';

-- Every spelling comes to the same.
SELECT DISTINCT set(o::jsonb) FROM unnest(ARRAY[
    '{"workers": 8}', '{"Workers": "8"}', '{" WORKERS ": " 8\r\n"}', '{"workers": 8.0}']) o;
SELECT DISTINCT set(jsonb_build_object(n, v))
FROM unnest('{replace_existing, replace-existing, Replace Existing}'::text[]) n,
     jsonb_array_elements('[true, "true", "ON", " yes ", 1, "t"]') v;
SELECT DISTINCT set(jsonb_build_object('stall_threshold', v))
FROM jsonb_array_elements('[90, "90s", "90 Seconds", "1.5min", "1m 30s", "00:01:30", "PT1M30S"]') v;
SELECT DISTINCT set(jsonb_build_object('heartbeat_interval', v))
FROM jsonb_array_elements('[0, "0", "0s", "off", "None", false]') v;
SELECT DISTINCT set(jsonb_build_object('copy_rate_limit', v))
FROM jsonb_array_elements('[1572864, "1.5MB", "1536 kb", "1.5 mb/s", "1.5MB / second"]') v;
SELECT DISTINCT set(jsonb_build_object('exclude_columns', v))
FROM jsonb_array_elements('[["*.ssn", "t.\"a,b\""], "*.ssn,t.\"a,b\"", " *.ssn , t.\"a,b\", "]') v;
SELECT DISTINCT set(jsonb_build_object('exclude_columns', v))
FROM jsonb_array_elements('[[], "", "none"]') v;
SELECT set('{"on_ddl": "STOP", "on_error": " Skip", "unfit_values": "NULL"}');
SELECT set('{"max_retained_wal": "none", "memory_limit": "1024MB", "batch_rows": 1e6}');

-- What is stored does not depend on the session.
CREATE SCHEMA "My Schema";
SET search_path = "My Schema", public;
SET IntervalStyle = sql_standard;
SELECT set('{"heartbeat_table": "Beats", "heartbeat_interval": "1 day -1 hour"}');
RESET search_path;
RESET IntervalStyle;
SELECT name, value FROM cdc_bridge.stream_options WHERE value <> default_value;

-- A null resets one option and leaves the others.
SELECT cdc_bridge.alter_stream('s', options => '{"heartbeat_table": null, "workers": 2}');
SELECT options FROM cdc_bridge.streams;

-- What is refused.
CREATE TABLE orders (id int PRIMARY KEY);
SELECT message, hint
FROM jsonb_array_elements('[
    {"wokers": 2}, {"heartbeat": 2}, {"zzz": 1}, {"workers": 1, "Workers": 2}, [], "workers",
    {"workers": 0}, {"workers": 33}, {"workers": 1.5}, {"workers": "many"}, {"workers": "NaN"},
    {"workers": [1]}, {"workers": 1e30}, {"batch_rows": 1000001}, {"transaction_retries": -1},
    {"copy": "maybe"}, {"copy": ""}, {"on_error": "skipp"}, {"unfit_values": "round"},
    {"memory_limit": 256}, {"memory_limit": "1 lot"}, {"memory_limit": "8MB/s"},
    {"copy_rate_limit": "1MB/h"}, {"stall_threshold": 0}, {"stall_threshold": "infinity"},
    {"heartbeat_interval": "-1s"}, {"heartbeat_interval": "1000000 years"},
    {"exclude_columns": [1]}, {"exclude_columns": true},
    {"heartbeat_table": "a.b.c"}, {"heartbeat_table": ""}, {"heartbeat_table": "orders"}]') o,
    cdc_bridge.check_stream('no URL', options => o)
WHERE object = 'options';
SELECT set(jsonb_build_object('exclude_columns', repeat('a.b,', 300000)));

-- A refused change leaves all as it was.
SELECT cdc_bridge.alter_stream('s', options => '{"workers": 3, "cpoy": false, "on_ddl": "x"}');
SELECT options FROM cdc_bridge.streams;

DROP EXTENSION cdc_bridge;
DROP FUNCTION set;
DROP TABLE orders;
DROP SCHEMA "My Schema";
