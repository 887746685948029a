# set_column and unfit_values change the layout of a running stream.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Schema qw(findings target_columns);

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

$bridge->sql(
	q{CREATE TABLE t (id int PRIMARY KEY, d date NOT NULL, n int NOT NULL, s text NOT NULL, r real);
	  INSERT INTO t VALUES (1, 'infinity', 1, 'abcdef', 0.1)});
$bridge->create_stream(options => { unfit_values => 'null' })->sync;
is( target_columns($bridge, 't'),
	'id int not null, d date, n int not null, s longtext not null, r float',
	'only a column that may take a NULL for an unfit value loses NOT NULL');

$bridge->call('alter_stream', undef, { unfit_values => 'stop' });
$bridge->sql(q{ALTER TABLE t RENAME d TO day; INSERT INTO t VALUES (2, '2024-01-01', 2, '')});
is($bridge->sync->mysql->sql('SELECT id FROM t WHERE day IS NULL'), 1, 'those NULLs outlast the option');

$bridge->sql(q{UPDATE t SET day = '2024-01-02' WHERE id = 1});
$bridge->sync->call('set_column', 't', 's', undef, 'varchar(3)', 'nearest');
is($bridge->sync->mysql->sql('SELECT s FROM t WHERE id = 1'), 'abc', 'a narrower type cuts on request');
$bridge->call('set_column', 't', 's', undef, 'varchar(30)');
$bridge->is_equal('a wider one brings back what was cut');

$bridge->call('set_column', 't', 'r', 'ratio', 'double');
$bridge->call('set_column', 't', 'n', undef, ' BigInt ');
$bridge->sql(q{INSERT INTO t SELECT 3, day, n, s, r FROM t WHERE id = 1});
$bridge->is_equal('names and types are overridden', columns => { t => { r => 'ratio' } });
is($mysql->sql('SELECT count(DISTINCT ratio) FROM t'), 1, 'old and new rows are written alike');
like(
	$bridge->error(q{SELECT cdc_bridge.set_column('s', 't', 'id', target_type => 'text')}),
	qr/cannot be part of a key/,
	'a key needs a type that fits one');

$bridge->reset;
if ($bridge->value('SHOW server_version_num') >= 180_000)
{
	$bridge->sql(
		q{CREATE TABLE t (id int PRIMARY KEY, v int, twice int GENERATED ALWAYS AS (id * 2) VIRTUAL);
		  INSERT INTO t VALUES (1); ALTER TABLE t ADD NOT NULL v NOT VALID});
	like(findings($bridge), qr/virtual generated.*exclude_columns/, 'a virtual column is refused');
	$bridge->create_stream(options => { exclude_columns => ['t.twice'] })->sync;
	is(target_columns($bridge, 't'), 'id int not null, v int', 'NOT NULL counts only once valid');
}

done_testing;
