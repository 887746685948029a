# The copy from MySQL is right under writes, cascades and restarts, and before a commit is visible.
use strict;
use warnings;

use Test::More;

use CdcBridge::Faults qw(inflict no_other_crash);
use CdcBridge::FromMySQL;
use CdcBridge::Poll qw(poll_until);

# The copies that are counted here are those for cascades that InnoDB does not log.
my $bridge = CdcBridge::FromMySQL->new(options => ['--loose-innodb-native-foreign-keys=ON']);
my $mysql  = $bridge->mysql;

$mysql->sql(
	q{CREATE TABLE top (id int PRIMARY KEY);
	  CREATE TABLE middle (name varchar(9), n int, top int, pad text, PRIMARY KEY (name, n), UNIQUE (n),
	    FOREIGN KEY (top) REFERENCES top (id) ON DELETE CASCADE ON UPDATE CASCADE);
	  CREATE TABLE leaf (id int PRIMARY KEY, n int, FOREIGN KEY (n) REFERENCES middle (n) ON DELETE CASCADE);
	  CREATE TABLE tree (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES tree (id) ON DELETE CASCADE);
	  CREATE TABLE log (n int);
	  INSERT INTO top WITH RECURSIVE g (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM g WHERE n < 1000) SELECT n FROM g;
	  INSERT INTO middle SELECT ELT(id % 3 + 1, 'a', 'B', 'é'), id, id, REPEAT('x', 200) FROM top;
	  INSERT INTO leaf SELECT id, id FROM top;
	  INSERT INTO tree SELECT id, IF(id > 990, NULL, 991 + id % 10) FROM top ORDER BY id DESC;
	  UPDATE tree SET up = id + 495 WHERE id <= 495;
	  INSERT INTO log SELECT id % 10 FROM top});

my $writer = $mysql->session;
srand 1;

sub write_some
{
	my ($one, $other, $third) = map { 1 + int rand 990 } 1 .. 3;
	$writer->do($_)
	  for "UPDATE middle SET pad = '$one', name = IF(name = 'a', 'z', 'a') WHERE n = $other",
	  "UPDATE top SET id = -id WHERE id = $third", "DELETE FROM top WHERE id = $one",
	  "DELETE FROM tree WHERE id = $third", "INSERT INTO log VALUES ($one)";
	return;
}

$bridge->create_stream(options => { batch_rows => 20, copy_rate_limit => '50kB' });
poll_until('the copy is under way', sub { write_some(); $bridge->table_status('middle')->{rows_copied} > 100 });
inflict($bridge, 'the worker is terminated');
poll_until('the copy is done', sub { write_some(); $bridge->status->{state} eq 'streaming' });
$bridge->is_equal('equal after a copy under writes');
is($bridge->copies('middle'), 1, 'it went on where it was');

$bridge->call('alter_stream', undef, { copy_rate_limit => undef });
$bridge->call('remove_table', $_) for qw(top middle);
$bridge->sync;
$mysql->sql('DELETE FROM middle ORDER BY n LIMIT 20');
my $copies = $bridge->is_equal('a cascade from a parent outside the stream', only => ['leaf']) && $bridge->copies('leaf');
$mysql->sql('DELETE FROM top ORDER BY id DESC LIMIT 50');
$bridge->is_equal('and one through it', only => ['leaf']);
is($bridge->copies('leaf'), $copies + 1, 'which takes a fresh copy');
is($bridge->sql(q{SELECT detail FROM cdc_bridge.events WHERE kind = 'diverged'}), q{}, 'a copy under writes is no divergence');

# The worker's locks when it has come to the last of many tables.
sub locks_before_last
{
	my ($statements) = @_;
	my $locker = $bridge->session;
	$locker->do('BEGIN; LOCK shop.t420');
	$mysql->sql($statements);
	my $pid   = $bridge->wait_until('SELECT pid FROM pg_locks WHERE NOT granted');
	my $count = $bridge->value('SELECT count(*) FROM pg_locks WHERE pid = $1', $pid);
	$locker->do('COMMIT');
	return $count;
}

$bridge->reset;
my @many = map { "t$_" } 1 .. 420;
$mysql->sql("CREATE TABLE $_ (id int PRIMARY KEY)") for @many;
$bridge->create_stream->sync;
cmp_ok(locks_before_last(join q{;}, 'BEGIN', (map { "INSERT INTO $_ VALUES (1)" } @many), 'COMMIT'),
	'<', 500, 'a transaction on many tables does not hold all their indexes');
is($bridge->sync->sql(join ' INTERSECT ', map { "TABLE shop.$_" } @many), 1, 'and is applied');
cmp_ok(locks_before_last('DROP TABLE ' . join q{,}, @many), '<', 500, 'many tables are dropped a few at a time');
is($bridge->sync->sql(q{SELECT tablename FROM pg_tables WHERE schemaname = 'shop'}), q{}, 'until all are gone');

sub wait_for_held_commit
{
	return poll_until('the commit waits', sub { $mysql->sql(q{SELECT 1 FROM information_schema.processlist WHERE state LIKE '%semi-sync%'}) });
}

# Each server has a setting that holds a commit between its binlog and its tables.
my ($hold, $release) =
  $mysql->is_mariadb
  ? ( q{SET GLOBAL rpl_semi_sync_master_wait_point = 'AFTER_SYNC', GLOBAL rpl_semi_sync_master_timeout = 600000,
         GLOBAL rpl_semi_sync_master_enabled = ON},
	'SET GLOBAL rpl_semi_sync_master_enabled = OFF')
  : ( q{INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so';
        SET GLOBAL rpl_semi_sync_source_timeout = 600000, GLOBAL rpl_semi_sync_source_enabled = ON},
	'SET GLOBAL rpl_semi_sync_source_enabled = OFF');
$bridge->reset;
$mysql->sql("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1); $hold");
my $committer = $mysql->session;
$committer->do('INSERT INTO t VALUES (2)', { mariadb_async => 1 });
wait_for_held_commit();
$bridge->create_stream(options => { heartbeat_interval => 0 });
ok($bridge->wait_until(q{SELECT waiting_on ~ 'not visible yet' FROM cdc_bridge.stream_status}), 'the copy waits for a commit that is only in the binlog');
$mysql->sql($release);
$committer->mariadb_async_result;
$bridge->is_equal('and has it');

# MariaDB makes a table before it logs it.
if (!$mysql->is_mariadb)
{
	$bridge->reset;
	$mysql->sql('SET GLOBAL rpl_semi_sync_source_enabled = ON');
	$committer = $mysql->session;
	$committer->do('CREATE TABLE t (id int PRIMARY KEY)', { mariadb_async => 1 });
	wait_for_held_commit();
	$bridge->create_stream(options => { heartbeat_interval => 0 });
	$bridge->wait_until('SELECT state IS NOT NULL FROM cdc_bridge.checkpoints');
	$mysql->sql($release);
	$committer->mariadb_async_result;
	$bridge->is_equal('a table is found whose CREATE TABLE was only in the binlog when the stream began');
}

no_other_crash($bridge);
done_testing();
