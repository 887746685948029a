# The processes that a busy stream borrows as appliers are no reason to refuse another stream.
use strict;
use warnings;

use Test::More;

use CdcBridge::FromMySQL;

my $bridge = CdcBridge::FromMySQL->new(pg_conf => 'max_worker_processes = 8');
my $other  = $bridge->with(stream => 'other', mysql_database => 'other')->reset;
my $mysql  = $bridge->mysql;

$mysql->sql('CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 0), (2, 0), (3, 0)');
$other->mysql->sql('CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)');
$bridge->create_stream(options => { batch_rows => 2, heartbeat_interval => 0 })->sync->call('stop_stream');
$mysql->sql('UPDATE t SET n = n + 1;' x 5);
my $locker = $bridge->session;
$locker->do('BEGIN; SELECT FROM shop.t FOR UPDATE');
$bridge->call('start_stream');
$bridge->wait_until(q{SELECT count(*) = 4 FROM pg_stat_activity WHERE backend_type = 'cdc_bridge applier'});

ok(eval { $other->create_stream }, 'a stream is created while appliers hold the other processes') or diag($@);
$locker->do('COMMIT');
$_->is_equal('stream ' . $_->stream . ' arrives') for $bridge, $other;

done_testing();
