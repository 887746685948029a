# A row or a transaction that is past one of MySQL's limits names it, and the hint raises it.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

my @cases = (
	[ 'a large row',             max_allowed_packet    => 1_048_576, q{1, repeat('x', 2000000)} ],
	[ 'a large transaction',     max_binlog_cache_size => 65_536,    q{g, repeat('x', 300) FROM generate_series(1, 900) g} ],
	[ 'a transaction in pieces', max_binlog_cache_size => 262_144,   q{g, repeat('x', 100) FROM generate_series(1, 9000) g} ]);
for my $case (@cases)
{
	my ($name, $setting, $limit, $rows) = @{$case};
	$bridge->reset->sql('CREATE TABLE t (id int PRIMARY KEY, v text)');
	$mysql->sql("SET GLOBAL $setting = $limit");
	$bridge->create_stream(options => { batch_rows => 1000 })->sync;
	$bridge->sql("INSERT INTO t SELECT $rows");
	my $failure = $bridge->wait_for_failure;
	like($failure, qr/Run on MySQL: SET GLOBAL $setting = \d+;/, "$name: the hint raises $setting");
	$mysql->sql($failure =~ /(SET GLOBAL .*?);/ ? $1 : "SET GLOBAL $setting = 1073741824");
	$bridge->call('start_stream');
	$bridge->is_equal("$name arrives after the hint");
}

$bridge->reset->sql('CREATE TABLE t (id int PRIMARY KEY, a text, b text, c text, d text)');
$bridge->create_stream->sync->sql(
	q{CREATE TEMP TABLE compressed AS SELECT repeat('x', 270000000) v;
	  INSERT INTO t SELECT 1, v, v, v, v FROM compressed});
like($bridge->wait_for_failure, qr/row of table public.t takes more than 1 GB.*exclude_columns/s, 'a row past every limit');
$bridge->call('alter_stream', undef, { exclude_columns => 't.a, t.b, t.c, t.d' });
$bridge->call('start_stream');
is($bridge->sync->mysql->sql('SELECT id FROM t'), 1, 'arrives without its large columns');

done_testing();
