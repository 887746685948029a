# Changes to keys, indexes and whole tables are followed.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Schema qw(follows target_indexes target_tables);

my $bridge = CdcBridge::Fixture->new;

sub has_indexes
{
	my ($expected) = @_;
	return (check => sub { is(target_indexes($bridge, 't'), $expected, '... and has its indexes') });
}

sub has_tables
{
	my ($expected) = @_;
	return (check => sub { is(target_tables($bridge), $expected, '... and has its tables') });
}

follows(
	$bridge,
	q{CREATE SCHEMA sales; CREATE TABLE t (id int PRIMARY KEY, code text NOT NULL, note text);
	  INSERT INTO t VALUES (1, 'a', 'x'), (2, 'b', NULL)},
	[   'an index is built', 'CREATE INDEX CONCURRENTLY by_note ON t (note)',
		copies => 0,
		has_indexes('by_note(note:191)') ],
	[   'it is renamed with its column',
		'ALTER TABLE t RENAME note TO memo; ALTER INDEX by_note RENAME TO by_memo',
		has_indexes('by_memo(memo:191)') ],
	[ 'it is dropped', 'DROP INDEX by_memo', has_indexes(q{}) ],
	[   'another index becomes the replica identity',
		q{CREATE UNIQUE INDEX by_code ON t (code); ALTER TABLE t REPLICA IDENTITY USING INDEX by_code;
		  UPDATE t SET id = id + 10},
		copies => 1,
		has_indexes('t_pkey(id)') ],
	[   'the key goes',
		q{ALTER TABLE t REPLICA IDENTITY FULL, DROP CONSTRAINT t_pkey; DROP INDEX by_code;
		  INSERT INTO t SELECT * FROM t; UPDATE t SET memo = 'y' WHERE id = 11} ],
	[   'a key comes',
		'TRUNCATE t; ALTER TABLE t ADD PRIMARY KEY (id, code); INSERT INTO t VALUES (1, 1)' ],
	[ 'the replica identity alone changes', 'ALTER TABLE t REPLICA IDENTITY DEFAULT', copies => 0 ],
	[   'tables are created',
		q{BEGIN; CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1); COMMIT;
		  CREATE TABLE made AS SELECT 5 AS id; CREATE TEMP TABLE scratch AS SELECT 1;
		  CREATE MATERIALIZED VIEW summary AS SELECT 1; REFRESH MATERIALIZED VIEW summary},
		has_tables('made t u') ],
	[   'one is renamed and one moved',
		'ALTER TABLE made RENAME TO named; ALTER TABLE u SET SCHEMA sales; INSERT INTO sales.u VALUES (2)',
		has_tables('named sales_u t') ],
	[ 'a schema is renamed', 'ALTER SCHEMA sales RENAME TO shop', has_tables('named shop_u t') ],
	[   'two tables trade names',
		q{BEGIN; ALTER TABLE t RENAME TO x; ALTER TABLE named RENAME TO t; INSERT INTO t VALUES (6);
		  ALTER TABLE x RENAME TO named; COMMIT} ],
	[   'a table replaces a dropped one',
		q{CREATE TABLE t_new (id int PRIMARY KEY, v int); INSERT INTO t_new VALUES (1, 1);
		  BEGIN; DROP TABLE t; ALTER TABLE t_new RENAME TO t; COMMIT; UPDATE t SET v = 2},
		has_tables('named shop_u t') ],
	[   'a table is unlogged for a while',
		'ALTER TABLE t SET UNLOGGED; INSERT INTO t VALUES (2, 2); ALTER TABLE t SET LOGGED' ],
	[ 'a table is dropped and made again', 'DROP TABLE t; CREATE TABLE t AS SELECT 3 AS other' ],
	[ 'a table is dropped', 'DROP TABLE shop.u', has_tables('named shop_u t') ]);

$bridge->sql("ALTER TABLE t ADD c$_ int; CREATE INDEX ON t (c$_); INSERT INTO t VALUES ($_)")
  for 1 .. 20;
$bridge->is_equal('a table is looked at while its indexes are being built');

$bridge->sql('ALTER TABLE t ADD "OTHER" int; INSERT INTO t VALUES (99)');
like($bridge->wait_for_failure, qr/same name in MySQL/, 'a change that MySQL cannot take fails');
$bridge->sql('ALTER TABLE t RENAME "OTHER" TO another');
$bridge->call('start_stream');
$bridge->is_equal('until a later one mends it');

$bridge->sql('CREATE TABLE shop.v AS SELECT 1 AS id; CREATE TABLE shop_v AS SELECT 2 AS id');
like($bridge->wait_for_failure, qr/needs the name "shop_v"/, 'a new table may clash with another');
$bridge->call('add_table', 'shop_v', 'v2');
$bridge->is_equal('until it is given another name', targets => { shop_v => 'v2' });

$bridge->sql('DROP TABLE named');
is($bridge->sync->mysql->sql('SELECT id FROM named'), 1, 'a dropped table keeps its rows');
ok( $bridge->wait_until(
		q{SELECT true FROM cdc_bridge.events WHERE kind = 'table_dropped' AND detail::text ~ 'named'}),
	'and leaves an event');

done_testing;
