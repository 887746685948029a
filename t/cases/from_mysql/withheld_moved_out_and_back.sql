-- An excluded table goes to another database, is altered there, and comes back under another name.
CREATE TABLE payroll (id int PRIMARY KEY, iban varchar(30)); INSERT INTO payroll VALUES (1,'IBAN-1');
CREATE TABLE k (id int PRIMARY KEY);
-- create: exclude => '{payroll}'
-- sync
CREATE DATABASE other; RENAME TABLE payroll TO other.payroll;
-- sync
ALTER TABLE other.payroll ADD z int; RENAME TABLE other.payroll TO wages;
-- sync
DROP DATABASE other;
-- sync
-- never sent: IBAN-1
