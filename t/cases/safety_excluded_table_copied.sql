-- An excluded table is renamed, copied and attached; a removed one is copied and then altered.
CREATE TABLE payroll (id int PRIMARY KEY, iban text); INSERT INTO payroll VALUES (1, 'IBAN-1');
CREATE TABLE vault (id int PRIMARY KEY, pin text);
CREATE TABLE ledger (id int PRIMARY KEY, amount text) PARTITION BY RANGE (id);
-- create: exclude => '{payroll}'
-- sync
-- pg: SELECT cdc_bridge.remove_table('s', 'vault')
INSERT INTO vault VALUES (1, 'PIN-1');
BEGIN; CREATE TABLE copy AS SELECT iban AS "IBAN", id FROM payroll; ALTER TABLE payroll ADD bic text; COMMIT;
ALTER TABLE copy ADD note text;
BEGIN; ALTER TABLE payroll RENAME TO wages; ALTER TABLE wages DROP bic; ALTER TABLE wages RENAME iban TO amount; COMMIT;
BEGIN; CREATE TABLE spare AS TABLE vault; DROP TABLE vault; COMMIT;
-- holds in pg: SELECT array_agg(table_name ORDER BY table_name) = '{public.copy, public.spare, public.wages}' FROM cdc_bridge.withheld
ALTER TABLE ledger ATTACH PARTITION wages FOR VALUES FROM (0) TO (10);
-- pg: SELECT cdc_bridge.resync('s')
-- sync
-- never sent: IBAN- PIN-
-- holds in pg: SELECT count(*) = 1 FROM cdc_bridge.events WHERE kind = 'withheld' AND detail->>'reason' = 'it has the columns of the withheld table public.vault'
SELECT substring(hint FROM 'SELECT.*') FROM cdc_bridge.withheld \gexec
-- check
-- holds in pg: SELECT count(*) = 0 FROM cdc_bridge.withheld
