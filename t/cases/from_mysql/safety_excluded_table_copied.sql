-- An excluded table is renamed, altered and copied while the stream is behind; tools' tables stay out.
CREATE TABLE t (id int PRIMARY KEY, v int);
CREATE TABLE payroll (id int PRIMARY KEY, iban text); INSERT INTO payroll VALUES (1, 'IBAN-1');
-- create: exclude => '{payroll}'
-- sync
-- pg: SELECT cdc_bridge.stop_stream('s')
CREATE TABLE copy AS SELECT iban, id FROM payroll;
RENAME TABLE payroll TO wages; ALTER TABLE wages ADD bic text;
CREATE TABLE _t_ghc (id int PRIMARY KEY, hint text); INSERT INTO _t_ghc VALUES (1, 'GHOST-1');
-- pg: SELECT cdc_bridge.start_stream('s')
-- sync
ALTER TABLE copy ADD note text; RENAME TABLE copy TO spare;
-- sync
-- never sent: IBAN- GHOST-
-- holds in pg: SELECT array_agg(table_name ORDER BY table_name) = '{spare, wages}' FROM cdc_bridge.withheld
DROP TABLE _t_ghc;
-- pg: SELECT substring(hint FROM 'SELECT.*') FROM cdc_bridge.withheld \gexec
