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

done_testing();
