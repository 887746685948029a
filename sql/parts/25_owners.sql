
-- Who owns each stream, as far as this server knows.  Standbys and copies inherit the rows, and see
-- from them that they are not the owner.  Dumps leave them out.

CREATE TABLE owners (
    stream text PRIMARY KEY REFERENCES streams ON DELETE CASCADE,
    server jsonb NOT NULL,
    claim uuid NOT NULL DEFAULT gen_random_uuid(),
    deposed boolean NOT NULL DEFAULT false,
    seizing boolean NOT NULL DEFAULT false,
    former_claim uuid,
    forked_lsn pg_lsn,
    drained_lsn pg_lsn,
    resumed_lsn pg_lsn,
    fingerprints jsonb
);
COMMENT ON TABLE owners IS 'Internal: the server that last owned each stream.';
COMMENT ON COLUMN owners.claim IS 'Shared by an owner and its standbys; take_over makes a new one.';
COMMENT ON COLUMN owners.deposed IS 'This server is a copy or was replaced. Only take_over ends that.';
COMMENT ON COLUMN owners.seizing IS 'take_over was called, and the target does not know yet.';
COMMENT ON COLUMN owners.forked_lsn IS 'Where this server''s WAL parts from that of the former claim.';
COMMENT ON COLUMN owners.drained_lsn IS 'Before an upgrade: the target has all up to here.';
COMMENT ON COLUMN owners.resumed_lsn IS 'After an upgrade: where the new slot starts.';
COMMENT ON COLUMN owners.fingerprints IS 'Of each table, by its OID. Set only while an upgrade is under way.';

CREATE FUNCTION kinship(server jsonb) RETURNS text
LANGUAGE c STRICT STABLE AS 'MODULE_PATHNAME', 'cdc_bridge_kinship';
COMMENT ON FUNCTION kinship IS 'Internal: whether this server is that one (self), its promoted standby (successor) or a stranger.';

CREATE VIEW tenures AS
SELECT o.*, CASE WHEN deposed THEN 'stranger' ELSE kinship(server) END AS kinship FROM owners o;
COMMENT ON VIEW tenures IS 'Internal: what this server is to the owner of each stream.';

CREATE FUNCTION owns_stream(name text) RETURNS boolean
STABLE SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    SELECT EXISTS (SELECT FROM cdc_bridge.tenures WHERE stream = $1 AND kinship = 'self')
$$;
COMMENT ON FUNCTION owns_stream IS 'Internal: whether this server last owned the stream, as far as it knows.';

-- A report about an earlier claim, or from before a take_over, is out of date.
CREATE FUNCTION record_owner(stream text, report jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    known cdc_bridge.tenures;
    owned boolean := report->>'kind' = 'owned';
    seized boolean := report->>'seized';
BEGIN
    PERFORM FROM cdc_bridge.owners o WHERE o.stream = $1 FOR UPDATE;
    SELECT * INTO known FROM cdc_bridge.tenures t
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

CREATE FUNCTION fingerprint(relid oid) RETURNS bigint
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cdc_bridge_fingerprint';
COMMENT ON FUNCTION fingerprint IS 'Internal: a mark of a table''s rows.';

CREATE FUNCTION fingerprints(stream text) RETURNS jsonb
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
