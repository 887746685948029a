# The functions inside transactions that commit, roll back or meet each other.
use strict;
use warnings;

use DBD::Pg qw(:async);
use Test::More;

use CdcBridge::Fixture;

my $bridge   = CdcBridge::Fixture->new;
my $create   = sprintf q{SELECT cdc_bridge.create_stream('s', '%s')}, $bridge->url;
my $no_slots = 'SELECT count(*) = 0 FROM pg_replication_slots';

$bridge->sql('CREATE TABLE t (id serial PRIMARY KEY, v int); INSERT INTO t DEFAULT VALUES');
$bridge->sql("BEGIN; $create; ROLLBACK");
ok($bridge->wait_until($no_slots), 'create_stream that rolls back leaves no slot');
is($bridge->mysql->sql('SHOW TABLES'), q{}, 'and nothing at the target');

like($bridge->error("BEGIN; $create; SELECT cdc_bridge.wait_for_sync('s')"),
	qr/[Cc]ommit/, 'waiting for a stream that is not committed is refused');

$bridge->sql(
	"BEGIN; INSERT INTO t DEFAULT VALUES; $create; INSERT INTO t DEFAULT VALUES; COMMIT");
$bridge->is_equal('a stream made in a transaction that writes has all its rows');

for my $call (q{drop_stream('s')}, q{stop_stream('s')}, q{resync('s')}, q{remove_table('s', 't')})
{
	$bridge->sql(
		"BEGIN; SELECT cdc_bridge.$call; ROLLBACK;
		 BEGIN; SAVEPOINT p; SELECT cdc_bridge.$call; ROLLBACK TO p; COMMIT;
		 INSERT INTO t DEFAULT VALUES");
	$bridge->is_equal("$call that rolls back changes nothing");
}

my $first  = $bridge->session(AutoCommit => 0);
my $second = $bridge->session;
$first->do(q{SELECT cdc_bridge.alter_stream('s', options => '{"workers": 2}')});
$second->do(q{SELECT cdc_bridge.alter_stream('s', options => '{"batch_rows": 9}')},
	{ pg_async => PG_ASYNC });
$bridge->wait_until('SELECT true FROM pg_locks WHERE pid = $1 AND NOT granted', $second->{pg_pid});
$first->commit;
$second->pg_result;
is( $bridge->value('SELECT options FROM cdc_bridge.streams'),
	'{"workers": "2", "batch_rows": "9"}',
	'two changes at once both take effect');

$bridge->sql(q{BEGIN; SELECT cdc_bridge.start_stream('s'), cdc_bridge.drop_stream('s'); COMMIT});
ok($bridge->value($no_slots), 'drop_stream drops the slot as it commits');

done_testing();
