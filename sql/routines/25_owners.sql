
-- What this server is to the owner of each stream.

CREATE OR REPLACE FUNCTION kinship(server jsonb) RETURNS text
LANGUAGE c STRICT STABLE AS 'MODULE_PATHNAME', 'cdc_bridge_kinship';
COMMENT ON FUNCTION kinship IS 'Internal: whether this server is that one (self), its promoted standby (successor) or a stranger.';

CREATE OR REPLACE VIEW ownerships AS
SELECT o.*, CASE WHEN deposed THEN 'stranger' ELSE kinship(server) END AS kinship FROM owners o;
COMMENT ON VIEW ownerships IS 'Internal: what this server is to the owner of each stream.';

CREATE OR REPLACE FUNCTION owns_stream(name text) RETURNS boolean
STABLE SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM cdc_bridge.ownerships WHERE stream = $1 AND kinship = 'self')
$$;
COMMENT ON FUNCTION owns_stream IS 'Internal: whether this server last owned the stream, as far as it knows.';

-- A report about an earlier claim, or from before a take_over, is out of date.
CREATE OR REPLACE FUNCTION record_owner(stream text, report jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    known cdc_bridge.ownerships;
    owned boolean := report->>'kind' = 'owned';
    seized boolean := report->>'seized';
BEGIN
    PERFORM FROM cdc_bridge.owners o WHERE o.stream = $1 FOR UPDATE;
    SELECT * INTO known FROM cdc_bridge.ownerships t
    WHERE t.stream = $1 AND t.claim = (report->>'claim')::uuid;
    IF NOT FOUND OR (known.seizing AND known.kinship = 'self' AND NOT seized) THEN
        RETURN;
    END IF;

    UPDATE cdc_bridge.owners o
    SET server = report->'server', deposed = NOT owned, seizing = false,
        forked_lsn = CASE WHEN owned THEN o.forked_lsn
                          ELSE nullif((report->>'forked_lsn')::pg_lsn, '0/0') END
    WHERE o.stream = $1;
    IF NOT owned OR seized OR known.kinship <> 'self' THEN
        PERFORM cdc_bridge.record_event($1, CASE WHEN owned THEN 'took_over' ELSE 'standby' END,
                                        jsonb_build_object('owner', report->'server'->'name'));
    END IF;
END
$$;
COMMENT ON FUNCTION record_owner IS 'Internal: records whom a worker found to be the owner.';

CREATE OR REPLACE FUNCTION fingerprint(relid oid) RETURNS bigint
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cdc_bridge_fingerprint';
COMMENT ON FUNCTION fingerprint IS 'Internal: a mark of a table''s rows.';

CREATE OR REPLACE FUNCTION fingerprints(stream text) RETURNS jsonb
SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    SELECT coalesce(jsonb_object_agg(c.oid, concat_ws(' ', cdc_bridge.fingerprint(c.oid), (
               SELECT pg_get_expr(r.prqual, r.prrelid)
               FROM pg_publication_rel r JOIN pg_publication p ON p.oid = r.prpubid
               WHERE r.prrelid = c.oid AND p.pubname = s.publication))), '{}')
    FROM cdc_bridge.streams s
    JOIN cdc_bridge.table_states t ON t.stream = s.name
    JOIN pg_class c ON c.oid = t.relid
    WHERE s.name = $1
$$;
COMMENT ON FUNCTION fingerprints IS 'Internal: a mark of each table that any write to it, or a new row filter, changes.';
