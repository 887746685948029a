-- A later child of an excluded table has a column more.
CREATE TABLE k (id int PRIMARY KEY);
CREATE TABLE payroll (id int PRIMARY KEY, iban text);
-- create: exclude => '{payroll}'
-- sync
CREATE TABLE payroll_bonus (why text) INHERITS (payroll); INSERT INTO payroll_bonus VALUES (2,'IBAN-4','x');
-- sync
-- never sent: IBAN-4
