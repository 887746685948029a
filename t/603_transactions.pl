# Transactions of every kind arrive whole: prepared, larger than memory, and in conflict.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

sub wait_for_lock_on
{
	my ($table) = @_;
	return poll_until(
		"the bridge waits for $table",
		sub {
			$mysql->sql(
				"SELECT count(*) FROM information_schema.processlist WHERE user = 'bridge' AND info LIKE '%`$table`%'");
		});
}

$bridge->sql(
	q{CREATE TABLE t (id int PRIMARY KEY, v int); CREATE TABLE gate (id int PRIMARY KEY, v int);
	  CREATE TABLE rank (n int PRIMARY KEY DEFERRABLE, v int); ALTER TABLE rank REPLICA IDENTITY FULL;
	  CREATE TABLE base (id int PRIMARY KEY); CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (base);
	  INSERT INTO gate VALUES (1, 0); INSERT INTO rank SELECT g, g FROM generate_series(1, 3000) g;
	  INSERT INTO base VALUES (1); INSERT INTO heir VALUES (1), (2)});
$bridge->create_stream(options => { memory_limit => '8MB', batch_rows => 500 })
  ->is_equal('inheritance children are tables of their own');

$bridge->sql(
	q{BEGIN; INSERT INTO t VALUES (1, 0); PREPARE TRANSACTION 'kept';
	  BEGIN; INSERT INTO t VALUES (2, 0); PREPARE TRANSACTION 'undone'});
$bridge->sync;
is($mysql->sql('SELECT count(*) FROM t'), 0, 'a prepared transaction is held back');
$bridge->sql(q{COMMIT PREPARED 'kept'; ROLLBACK PREPARED 'undone'});
$bridge->is_equal('and arrives if it commits');

$bridge->sql('UPDATE rank SET n = n + 1');
$bridge->is_equal('a deferrable key passes through duplicates');

my $holder = $mysql->session;
$holder->do($_) for 'BEGIN', 'SELECT * FROM gate FOR UPDATE';
$bridge->sql('BEGIN; INSERT INTO t SELECT g, 0 FROM generate_series(2, 60000) g; UPDATE gate SET v = 1; COMMIT');
wait_for_lock_on('gate');
is($mysql->sql('SELECT count(*) FROM t'), 1, 'no piece of a large transaction shows before its end');
$holder->do('ROLLBACK');
$bridge->is_equal('all of it arrives');

# The other session has written more, so InnoDB picks the bridge as the victim.
my $worker = $bridge->worker_pid;
$holder->do($_) for 'BEGIN', 'UPDATE t SET v = 9 WHERE id > 50000', 'SELECT * FROM gate FOR UPDATE';
$bridge->sql('BEGIN; UPDATE t SET v = 1 WHERE id = 1; UPDATE gate SET v = 2; COMMIT');
wait_for_lock_on('gate');
$holder->do($_) for 'SELECT * FROM t WHERE id = 1 FOR UPDATE', 'ROLLBACK';
$bridge->is_equal('a batch that lost a deadlock is applied again');
is($bridge->worker_pid, $worker, 'by the same worker');

# Each trigger locks one row that batches do not know of, so a later batch can hold up an earlier.
$mysql->sql(
	'CREATE TABLE tally (n int); INSERT INTO tally VALUES (0);
	 CREATE TRIGGER count_up AFTER UPDATE ON t FOR EACH ROW UPDATE tally SET n = n + 1');
$bridge->sql(
	join q{}, map { "UPDATE t SET v = v + 1 WHERE id BETWEEN $_ * 400 + 1 AND $_ * 400 + 500;" } 0 .. 7);
$bridge->is_equal('batches that wait for each other out of InnoDB\'s sight get through');

done_testing();
