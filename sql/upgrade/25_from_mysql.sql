
CREATE INDEX binlog_tables_target_idx ON binlog_tables ((progress->>'target'));

DROP FUNCTION match_indexes(regclass, jsonb), refit_actions(regclass, regclass, jsonb);
