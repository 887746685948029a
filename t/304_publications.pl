# A publication chooses tables, rows and columns, the same in copy and stream.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Schema qw(findings target_columns target_tables);

my $bridge = CdcBridge::Fixture->new;

$bridge->sql(
	q{CREATE TABLE t (id int PRIMARY KEY, n int, body text, secret text);
	  ALTER TABLE t REPLICA IDENTITY FULL, ALTER body SET STORAGE EXTERNAL;
	  INSERT INTO t SELECT g, nullif(g, 6), repeat('x', 5000) || g, 's' FROM generate_series(1, 6) g;
	  CREATE TABLE listed (id int PRIMARY KEY, a int, b int); INSERT INTO listed VALUES (1, 2, 3);
	  CREATE TABLE other (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (id * 2) STORED);
	  INSERT INTO other VALUES (1);
	  CREATE TABLE ev (id int PRIMARY KEY, v int) PARTITION BY RANGE (id);
	  CREATE TABLE ev_a (v int, id int NOT NULL);
	  ALTER TABLE ev ATTACH PARTITION ev_a FOR VALUES FROM (0) TO (10);
	  INSERT INTO ev VALUES (1, 9), (6, 0);
	  CREATE PUBLICATION p FOR TABLE t WHERE (n > 3), listed (id, a), ev WHERE (id > 5)
	    WITH (publish_via_partition_root)});
my %expected = (
	only    => [qw(t listed ev)],
	where   => { t      => 'n > 3', ev => 'id > 5' },
	columns => { listed => { b => undef } });

sub after
{
	my ($name, $sql) = @_;
	$bridge->sql($sql);
	return $bridge->is_equal($name, %expected);
}

$bridge->create_stream(publication => 'p')->is_equal('the copy is filtered', %expected);
is(target_tables($bridge), 'ev listed t', 'only published tables are made');
is(target_columns($bridge, 'listed'), 'id int not null, a int', 'with the listed columns');

after(
	'changes are filtered',
	'INSERT INTO t VALUES (7, 1), (8, 8), (9, NULL); DELETE FROM t WHERE id IN (1, 5);
	 INSERT INTO ev VALUES (2, 9), (7, 0); INSERT INTO listed VALUES (2, 3, 4)');
after(
	'updates cross the filter both ways, with values stored out of line',
	'UPDATE t SET n = 6 - n; UPDATE ev SET id = 9 - id WHERE id IN (1, 7 - 1)');

$expected{where}{t} = 'n < 3';
delete $expected{columns};
after(
	'another filter and a longer column list',
	'ALTER PUBLICATION p SET TABLE t WHERE (n < 3), listed, ev WHERE (id > 5)');

$expected{only} = [qw(t other)];
after(
	'a table is added and others are dropped',
	'ALTER PUBLICATION p ADD TABLE other; ALTER PUBLICATION p DROP TABLE listed, ev;
	 DELETE FROM listed');
is($bridge->mysql->sql('SELECT count(*) FROM listed'), 2, 'a dropped one keeps its rows');

%expected = (only => [qw(sales.a sales.b)]);
after(
	q{a schema's tables join, and the schema overrides a filter},
	'CREATE SCHEMA sales; CREATE TABLE sales.a AS SELECT 1 AS id;
	 ALTER PUBLICATION p ADD TABLE sales.a WHERE (id > 5), TABLES IN SCHEMA sales;
	 CREATE TABLE sales.b AS SELECT 2 AS id');

%expected = (only => ['t'], where => { t => 'id < 4' });
after(
	'it is dropped and created again in one transaction',
	'BEGIN; DROP PUBLICATION p; INSERT INTO t VALUES (0), (10);
	 CREATE PUBLICATION p FOR TABLE t WHERE (id < 4); COMMIT');

$bridge->sql('DROP PUBLICATION p; INSERT INTO t VALUES (11)');
like($bridge->wait_for_failure, qr/publication "p" does not exist/, 'a lost publication fails it');
is($bridge->mysql->sql('SELECT id FROM t WHERE id > 4'), q{}, 'and sends nothing unfiltered');
$bridge->sql('CREATE PUBLICATION p FOR ALL TABLES');
$bridge->call('start_stream');
$bridge->is_equal('the hint mends it, and ALL TABLES takes everything');
unlike(target_tables($bridge), qr/ev_a/, 'but no partition by itself');

$bridge->sql('CREATE PUBLICATION parts FOR TABLE ev, ev_a WHERE (id > 5)');
like(
	findings($bridge, publication => 'parts'),
	qr/partition public.ev_a has a row filter.*publish_via_partition_root/,
	q{one table cannot have its partitions' filters});

$bridge->reset->sql(
	'CREATE TABLE t (id int PRIMARY KEY, hidden bool); ALTER TABLE t REPLICA IDENTITY FULL;
	 INSERT INTO t VALUES (1, true), (2, false); CREATE PUBLICATION p FOR TABLE t WHERE (NOT hidden)');
$bridge->create_stream(publication => 'p', options => { exclude_columns => ['hidden'] })->sync;
%expected = (where => { t => 'NOT hidden' }, columns => { t => { hidden => undef } });
after('a filter may read a column that is not streamed', 'UPDATE t SET hidden = NOT hidden');

done_testing;
