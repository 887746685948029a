-- An excluded table is set aside as _vault_old, altered, and renamed again.
CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE vault (id int PRIMARY KEY, pin text); INSERT INTO vault VALUES (1, 'PIN-1');
-- create: exclude => '{vault}'
-- sync
RENAME TABLE vault TO _vault_old;
-- sync
ALTER TABLE _vault_old ADD note text;
-- sync
RENAME TABLE _vault_old TO vault_2026;
-- sync
-- never sent: PIN-
