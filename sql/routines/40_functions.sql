
-- The functions that control streams.  Those without a search_path of their own resolve the names
-- in their arguments by the caller's, and pin it for each statement that they run.

CREATE OR REPLACE FUNCTION check_stream(
    url text, tables text[] DEFAULT '{*}', exclude text[] DEFAULT '{}',
    publication text DEFAULT NULL, direction text DEFAULT 'to_mysql', start boolean DEFAULT true,
    options jsonb DEFAULT '{}')
RETURNS TABLE (severity text, object text, message text, hint text)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_check_stream';
COMMENT ON FUNCTION check_stream IS 'Lists every problem that such a stream would have, on both servers. Changes nothing.';

CREATE OR REPLACE FUNCTION create_stream(
    name text, url text, tables text[] DEFAULT '{*}', exclude text[] DEFAULT '{}',
    publication text DEFAULT NULL, direction text DEFAULT 'to_mysql', start boolean DEFAULT true,
    options jsonb DEFAULT '{}')
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_create_stream';
COMMENT ON FUNCTION create_stream IS 'Checks a stream, then copies and streams; with start => false, saves a draft.';

CREATE OR REPLACE FUNCTION alter_stream(name text, url text DEFAULT NULL, options jsonb DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_alter_stream';
COMMENT ON FUNCTION alter_stream IS 'Changes a stream''s URL or options; a JSON null resets an option.';

CREATE OR REPLACE FUNCTION drop_stream(name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_drop_stream';
COMMENT ON FUNCTION drop_stream IS 'Removes a stream with its slot and bookkeeping. The target keeps its data.';

CREATE OR REPLACE FUNCTION start_stream(name text)
RETURNS void SECURITY DEFINER SET search_path = pg_catalog, pg_temp
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_start_stream';
COMMENT ON FUNCTION start_stream IS 'Starts a draft or a stopped stream, or retries a failed one. Safe to grant.';

CREATE OR REPLACE FUNCTION stop_stream(name text)
RETURNS void SECURITY DEFINER SET search_path = pg_catalog, pg_temp
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_stop_stream';
COMMENT ON FUNCTION stop_stream IS 'Stops a stream; its slot keeps the changes. Safe to grant.';

CREATE OR REPLACE FUNCTION take_over(name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_take_over';
COMMENT ON FUNCTION take_over IS 'Makes this server the stream''s owner, in place of whichever is.';

CREATE OR REPLACE FUNCTION prepare_upgrade(name text, check_rows boolean DEFAULT true)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_prepare_upgrade';
COMMENT ON FUNCTION prepare_upgrade IS 'Before pg_upgrade: drains and stops a stream, and gives up its slot.';

CREATE OR REPLACE FUNCTION finish_upgrade(name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_finish_upgrade';
COMMENT ON FUNCTION finish_upgrade IS 'After pg_upgrade: starts the stream on a new slot, with no fresh copy.';

CREATE OR REPLACE FUNCTION wait_for_sync(name text, timeout interval DEFAULT NULL)
RETURNS void SECURITY DEFINER SET search_path = pg_catalog, pg_temp
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_wait_for_sync';
COMMENT ON FUNCTION wait_for_sync IS 'Waits until the target has all that was committed before the call. Safe to grant.';

CREATE OR REPLACE FUNCTION add_table(name text, table_name text, target text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_add_table';
COMMENT ON FUNCTION add_table IS 'Adds a table to a stream, or gives it another name at the target.';

CREATE OR REPLACE FUNCTION remove_table(name text, table_name text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_remove_table';
COMMENT ON FUNCTION remove_table IS 'Takes a table out of a stream. The target keeps its rows.';

CREATE OR REPLACE FUNCTION set_column(
    name text, table_name text, column_name text, target_name text DEFAULT NULL,
    target_type text DEFAULT NULL, unfit_values text DEFAULT NULL, reset boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_set_column';
COMMENT ON FUNCTION set_column IS 'Overrides one column''s mapping; reset => true forgets earlier overrides.';

CREATE OR REPLACE FUNCTION resync(name text, table_name text DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_resync';
COMMENT ON FUNCTION resync IS 'Copies one table, or all, again. The old rows stay readable meanwhile.';

CREATE OR REPLACE FUNCTION skip_transaction(name text, source_position text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_skip_transaction';
COMMENT ON FUNCTION skip_transaction(text, text) IS 'Passes over the transaction that the stream''s error names.';

CREATE OR REPLACE FUNCTION skip_transaction(name text, source_position pg_lsn)
RETURNS void SET search_path = pg_catalog, pg_temp
LANGUAGE sql AS 'SELECT cdc_bridge.skip_transaction($1, $2::text)';
COMMENT ON FUNCTION skip_transaction(text, pg_lsn) IS 'Passes over the transaction that the stream''s error names.';

CREATE OR REPLACE FUNCTION describe_options(
    options jsonb, default_max_retained_wal bigint, direction text DEFAULT 'to_mysql')
RETURNS TABLE (name text, value text, default_value text, description text)
LANGUAGE c STRICT STABLE ROWS 20 AS 'MODULE_PATHNAME', 'cdc_bridge_describe_options';
COMMENT ON FUNCTION describe_options IS 'Internal: every option, with its value among the given ones.';

CREATE OR REPLACE VIEW stream_options AS
SELECT s.name AS stream, o.name, o.value, o.default_value, o.description
FROM streams s
CROSS JOIN LATERAL describe_options(s.options, s.default_max_retained_wal, s.direction) o;
COMMENT ON VIEW stream_options IS 'The value and default of each option of each stream.';

CREATE OR REPLACE FUNCTION verify(name text, table_name text DEFAULT NULL, repair boolean DEFAULT false)
RETURNS TABLE (table_name text, rows_compared bigint, missing bigint, extra bigint,
               different bigint, sample_keys text[])
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_verify';
COMMENT ON FUNCTION verify IS 'Compares source and target while both are written, and repairs the target if asked.';
