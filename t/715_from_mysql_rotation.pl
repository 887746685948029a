# Dependent transactions around binlog rotations, on four appliers and through crashes.
# ROUNDS= repeats the part under load.
use strict;
use warnings;

use IPC::Run ();
use Test::More;

use CdcBridge::Faults qw(faults inflict no_other_crash);
use CdcBridge::FromMySQL;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::FromMySQL->new(options => ['--max-binlog-size=32768']);
my $mysql  = $bridge->mysql;

# The first file's clock runs far ahead.  In the second, a child's insert waits for a lock here, and
# its parent's deletion must not pass it.  MariaDB has no clock, so there nothing ever passes.
$mysql->sql(
	q{CREATE TABLE gate (id int PRIMARY KEY, n int); INSERT INTO gate VALUES (1, 0);
	  CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1);
	  CREATE TABLE child (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE);
	  CREATE TABLE after (id int PRIMARY KEY); FLUSH BINARY LOGS});
$bridge->create_stream(options => { batch_rows => 2, heartbeat_interval => 0, syncpoint_interval => 0 })->sync;
$mysql->sql('UPDATE gate SET n = n + 1;' x 20);
$bridge->sync->call('stop_stream');
$mysql->sql(
	q{INSERT INTO after VALUES (0); FLUSH BINARY LOGS;
	  BEGIN; UPDATE gate SET n = 0; INSERT INTO child VALUES (1, 1); COMMIT;
	  DELETE FROM parent;
	  INSERT INTO after VALUES (1), (2)});
my $locker = $bridge->session;
$locker->do('BEGIN; SELECT FROM shop.gate FOR UPDATE');
$bridge->call('start_stream');
$bridge->wait_until(
	q{SELECT bool_or(state = 'idle in transaction') AND bool_or(wait_event_type = 'Lock')
	  FROM pg_stat_activity WHERE backend_type = 'cdc_bridge applier'});
is($bridge->sql('SELECT max(id) FROM shop.after'), 0, 'later batches run beside the first, and do not commit before it');
$locker->do('COMMIT');
$bridge->is_equal('the cascade found the child');

my @sysbench = (
	qw(sysbench oltp_write_only --db-driver=mysql --mysql-user=root --mysql-db=shop --tables=2 --table-size=200 --verbosity=0),
	'--mysql-socket=' . $mysql->socket_path);
for my $round (1 .. $ENV{ROUNDS} // 1)
{
	$bridge->reset;
	IPC::Run::run([ @sysbench, 'prepare' ]) or BAIL_OUT('sysbench could not create its tables');
	$bridge->create_stream(options => { workers => 4, batch_rows => 20 });
	my $files = () = $mysql->rows('SHOW BINARY LOGS');
	for my $fault (faults())
	{
		my $load = IPC::Run::start([ @sysbench, qw(--threads=4 --time=600 --rate=400 run) ], '>&', \my $output);
		$files += 8;
		poll_until('the binlog has rotated', sub { $files <= (() = $mysql->rows('SHOW BINARY LOGS')) });
		inflict($bridge, $fault);
		$load->kill_kill;
	}
	$bridge->is_equal("equal after forty rotations and every fault, round $round");
}

no_other_crash($bridge);
done_testing();
