# With a stream from MySQL, a copy stands by and a promoted standby goes on beside its old primary.
use strict;
use warnings;

use Test::More;

use CdcBridge::Cluster qw(catch_up disk_clone_of standby_of);
use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::Fixture->new(mysql => { options => ['--binlog-row-metadata=FULL'] });
my $mysql  = $bridge->mysql;
my $beats  = 'SELECT server_id FROM _cdc_bridge_heartbeat ORDER BY 1';
my $rows   = 'SELECT string_agg(n::text, $$ $$ ORDER BY n) FROM shop.t';
$mysql->sql('CREATE TABLE t (n int PRIMARY KEY); INSERT INTO t VALUES (1)');
$bridge->create_stream(direction => 'from_mysql', options => { heartbeat_interval => '100ms' })->sync;

my $clone   = disk_clone_of($bridge, 'clone');
my $standby = standby_of($bridge, 'b');
my $beaters = poll_until('the owner beats', sub { $mysql->sql($beats) });
my $worker  = $bridge->sync->worker_pid;

$clone->pg->start;
$clone->wait_until('SELECT deposed FROM cdc_bridge.owners');
is($clone->status->{state}, 'standby', 'a clone stands by');
$clone->call('drop_stream');
is($mysql->sql($beats), $beaters, 'it neither writes a heartbeat nor removes one');

catch_up($bridge, $standby);
$standby->pg->promote;
$mysql->sql('INSERT INTO t VALUES (2)');
is($standby->sync->value($rows), '1 2', 'a promoted standby goes on by itself');
is($bridge->sync->value($rows),  '1 2', 'and so does the old primary');
is($bridge->worker_pid, $worker, 'whose binlog session was never ended');

$bridge->call($_) for qw(prepare_upgrade finish_upgrade);
$mysql->sql('INSERT INTO t VALUES (3)');
is($bridge->sync->value($rows), '1 2 3', 'the steps of an upgrade are the same in this direction');

done_testing();
