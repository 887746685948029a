# wait_for_sync returns when it should, and says why when it cannot.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::Fixture->new;
my $wait   = q{SELECT cdc_bridge.wait_for_sync('s')};
$bridge->sql(
	'CREATE TABLE t (id int PRIMARY KEY, v float8);
	 CREATE ROLE app;
	 GRANT EXECUTE ON FUNCTION cdc_bridge.wait_for_sync TO app');

my $create = sprintf q{SELECT cdc_bridge.create_stream('s', '%s')}, $bridge->url;
like($bridge->error("BEGIN; $create; $wait"), qr/25001.*Commit first/s, 'an uncommitted stream');
ok($bridge->wait_until('SELECT count(*) = 0 FROM pg_replication_slots'), 'whose slot is removed');
$bridge->sql("BEGIN; INSERT INTO t VALUES (0); $create; COMMIT");
$bridge->is_equal('the worker makes the slot for a transaction that had written');

my $id = 0;
for my $level ('READ COMMITTED', 'REPEATABLE READ', 'SERIALIZABLE READ ONLY')
{
	$id++;
	$bridge->sql("SET synchronous_commit = off; INSERT INTO t VALUES ($id);
	              BEGIN ISOLATION LEVEL $level; SELECT 1; $wait; COMMIT");
	is($bridge->mysql->sql('SELECT max(id) FROM t'), $id, "it works under $level");
	is($bridge->table_status('t')->{inserts},        $id, 'and the status tables are current');
}

my $locker = $bridge->mysql->session;
$locker->do('LOCK TABLES t WRITE');
$bridge->sql('INSERT INTO t VALUES (10)');
like(
	$bridge->error(q{SELECT cdc_bridge.wait_for_sync('s', '4s')}),
	qr/NOTICE.*to go.*57014: timeout.*waiting on .*lock/s,
	'it prints progress, and a timeout says what it waits on');

my $waiter = $bridge->session;
$waiter->do($wait, { pg_async => 1 });
$bridge->wait_until(q{SELECT wait_event_type = 'Extension' FROM pg_stat_activity WHERE pid = $1},
	$waiter->{pg_pid});
is($bridge->error(q{SET lock_timeout = '10s'; BEGIN; DROP EXTENSION cdc_bridge; ROLLBACK}),
	q{}, 'a waiting call holds no lock');
$bridge->call('stop_stream');
poll_until('the call ends', sub { $waiter->pg_ready });
like(eval { $waiter->pg_result } // $@, qr/is stopped.*start_stream/s, 'and ends with the stream');
$locker->disconnect;

$bridge->call('start_stream');
$bridge->sql(q{INSERT INTO t VALUES (987654, 'NaN')});
like($bridge->error($wait), qr/has failed.*DETAIL.*987654.*HINT/s, 'it raises the failure');
my $seen = $bridge->error("SET ROLE app; $wait");
like($seen, qr/has failed.*HINT/s, 'also for a role that was granted it');
unlike($seen, qr/987654/, 'but without row values');

done_testing();
