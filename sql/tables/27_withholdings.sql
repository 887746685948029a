
-- What the workers have found to be withheld.  src/engine/withheld.c explains the notes.

CREATE TABLE withholdings (
    stream text REFERENCES streams ON DELETE CASCADE,
    key text,
    state text NOT NULL CHECK (state IN ('excluded', 'suspected', 'sent', 'released')),
    table_name text NOT NULL,
    column_name text,
    pattern text,
    reason text,
    PRIMARY KEY (stream, key)
);
COMMENT ON TABLE withholdings IS 'Internal: the tables and columns that each stream keeps back, and what they look like.';
COMMENT ON COLUMN withholdings.key IS 'The kind of note, a space, and what it is about.';
COMMENT ON COLUMN withholdings.reason IS 'NULL where a rule matches it by name.';
