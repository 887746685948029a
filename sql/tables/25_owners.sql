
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
