# Changes to columns are followed.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Schema qw(follows target_columns);

my $bridge = CdcBridge::Fixture->new;

sub has_columns
{
	my ($expected) = @_;
	return (check => sub { like(target_columns($bridge, 't'), $expected, '... and has its layout') });
}

$bridge->sql('CREATE TABLE t (id int PRIMARY KEY, a int, s varchar(100)); INSERT INTO t VALUES (1, 2)');
my $innodb = $bridge->mysql->is_mariadb ? 'innodb_sys_tables' : 'innodb_tables';
my $file   = "SELECT space FROM information_schema.$innodb WHERE name = 'shop/t'";
my $before = $bridge->create_stream->sync->mysql->sql($file) || BAIL_OUT('no tablespace');
$bridge->sql(
	'ALTER TABLE t ADD b int DEFAULT 3; ALTER TABLE t DROP a; ALTER TABLE t RENAME b TO c;
	 ALTER TABLE t ALTER s TYPE varchar(200)');
is($bridge->sync->mysql->sql($file), $before, 'small changes rebuild nothing');

follows(
	$bridge,
	q{CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (x int, y int);
	  CREATE TABLE t (id int PRIMARY KEY, a text, b int, s varchar(5), n numeric(6,2), m mood,
	    moods mood[], p pair);
	  CREATE INDEX ON t (s, b);
	  INSERT INTO t VALUES (1, 'A', 7, 'x ', 1.5, 'sad', '{sad}', '(1,2)'), (2, NULL, 8, '', 0, NULL, NULL, NULL)},
	[ 'a column is added', 'ALTER TABLE t ADD c date; INSERT INTO t (id, c) VALUES (3, now())', copies => 0 ],
	[   'defaults fill the old rows',
		q{ALTER TABLE t ADD d int NOT NULL DEFAULT 5, ADD e text NOT NULL DEFAULT 'it''s \',
		    ADD f jsonb NOT NULL DEFAULT '{}', ADD g timestamptz DEFAULT now();
		  ALTER TABLE t ALTER d SET DEFAULT 6; INSERT INTO t VALUES (4)},
		copies => 0,
		has_columns(qr/d int not null, e longtext not null/) ],
	[   'two columns trade names',
		q{BEGIN; ALTER TABLE t RENAME a TO x; ALTER TABLE t RENAME b TO a;
		  ALTER TABLE t RENAME x TO b; COMMIT},
		copies => 0 ],
	[ 'a JSON column is renamed', 'ALTER TABLE t RENAME f TO doc', copies => 0 ],
	[ 'a column is dropped and added again', 'ALTER TABLE t DROP d, ADD d int', copies => 0 ],
	[   'rows are written between changes',
		q{BEGIN; UPDATE t SET d = id; ALTER TABLE t RENAME d TO h; UPDATE t SET h = h + 1;
		  ALTER TABLE t DROP c; INSERT INTO t (id, h) VALUES (5, 5); COMMIT},
		copies => 0 ],
	[   'NOT NULL comes and goes', 'ALTER TABLE t ALTER h SET NOT NULL, ALTER e DROP NOT NULL',
		copies => 0,
		has_columns(qr/e longtext, .*h int not null/) ],
	[   'types widen',
		q{ALTER TABLE t ALTER s TYPE varchar(900), ALTER n TYPE numeric(9,2);
		  UPDATE t SET s = repeat('y', 900), n = 1234567 WHERE id = 2},
		copies => 0 ],
	[ 'an indexed varchar becomes text', 'ALTER TABLE t ALTER s TYPE text', copies => 0 ],
	[ 'an indexed column is dropped',    'ALTER TABLE t DROP s',            copies => 0 ],
	[ 'a type changes',                  'ALTER TABLE t ALTER a TYPE bigint', copies => 1 ],
	[ 'USING rewrites the values', 'ALTER TABLE t ALTER h TYPE int USING h * 100', copies => 1 ],
	[ 'a default is volatile', 'ALTER TABLE t ADD u uuid DEFAULT gen_random_uuid()', copies => 1 ],
	[ 'VACUUM FULL and CLUSTER', 'VACUUM FULL t; CLUSTER t USING t_pkey', copies => 0 ],
	[   'CLUSTER clears a default in its own transaction',
		'BEGIN; ALTER TABLE t ADD v int DEFAULT 9; CLUSTER t; COMMIT' ],
	[   'a label is added', q{ALTER TYPE mood ADD VALUE 'calm'; UPDATE t SET m = 'calm' WHERE id = 2},
		copies => 0 ],
	[ 'a label is renamed',      q{ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'}, copies => 1 ],
	[ 'a composite type grows', 'ALTER TYPE pair ADD ATTRIBUTE z int',            copies => 1 ]);

done_testing;
