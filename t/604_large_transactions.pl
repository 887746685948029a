# Transactions larger than the decoder's memory arrive as they committed, whatever they did.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;

sub rows_from
{
	my ($first) = @_;
	return "INSERT INTO t SELECT g, 0, md5(g::text) FROM generate_series($first, $first + 19999) g;";
}

$bridge->sql('CREATE TABLE t (id int PRIMARY KEY, n int, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL');
$bridge->create_stream(options => { memory_limit => '4MB' })->sync;
my $worker = $bridge->worker_pid;

$bridge->sql(
	join q{}, 'BEGIN;', rows_from(1), 'SAVEPOINT a;', rows_from(100_000), 'SAVEPOINT b;', rows_from(200_000),
	'RELEASE b; ROLLBACK TO a; SAVEPOINT c;', rows_from(300_000),
	q{UPDATE t SET body = repeat(body, 100) WHERE id <= 1000; UPDATE t SET n = 1 WHERE id <= 2000;
	  INSERT INTO t VALUES (1, 0, '') ON CONFLICT (id) DO UPDATE SET id = -1; COMMIT});
$bridge->is_equal('with subtransactions, large values and upserts');

my ($first, $second, $undone) = map { $bridge->session } 1 .. 3;
$first->do('BEGIN;' . rows_from(400_000));
$second->do('BEGIN;' . rows_from(500_000));
$undone->do('BEGIN;' . rows_from(600_000));
$bridge->sql('CREATE TABLE late (id int PRIMARY KEY); DELETE FROM t WHERE id > 300000');
$bridge->is_equal('nothing of them shows while they are open');
$first->do('INSERT INTO late VALUES (1); COMMIT');
$undone->do('ROLLBACK');
$second->do(q{PREPARE TRANSACTION 'large'});
$bridge->sql(q{COMMIT PREPARED 'large'});
$bridge->is_equal('three at once, of which one rolls back and one is prepared');
is($bridge->worker_pid, $worker, 'none of that restarted the worker');

# While other DDL is in progress the decoder spills, and it hands those rows over only later.
$second->do('BEGIN; CREATE TABLE later (id int)');
$first->do('BEGIN; INSERT INTO late VALUES (2); SAVEPOINT a;' . rows_from(800_000));
$bridge->sync;
$second->do('COMMIT');
$bridge->sync;
$first->do('SAVEPOINT b;' . rows_from(900_000));
$bridge->sync;
$first->do('ROLLBACK TO a; COMMIT');
$bridge->is_equal('a subtransaction that was spilled, then handed over, then rolled back');

$bridge->sql('BEGIN; TRUNCATE t;' . rows_from(1) . rows_from(100_000) . 'COMMIT');
$bridge->is_equal('one that starts with DDL');
is($bridge->worker_pid, $worker, 'nor did that');

$bridge->sql('BEGIN;' . rows_from(700_000) . 'ALTER TABLE t DROP n, ADD m int DEFAULT 5; DELETE FROM t WHERE id < 9; COMMIT');
$bridge->is_equal('one that ends with DDL');
is($bridge->status->{retry_count}, 0, 'which is no error');

# How much the worker's peak memory grows over a script, in megabytes.
sub growth_over
{
	my ($script) = @_;
	my $status = '/proc/' . $bridge->sync->worker_pid . '/status';
	my ($before) = slurp_file($status) =~ /^VmHWM:\s*(\d+)/m;
	$bridge->sql($script);
	$bridge->sync;
	return ((slurp_file($status) =~ /^VmHWM:\s*(\d+)/m)[0] - $before) / 1024;
}

my $columns = join q{,}, map { "a_column_with_quite_a_long_name_that_comes_at_place_$_ smallint DEFAULT 0" } 1 .. 200;
$bridge->reset->sql(
	"CREATE TABLE t (id int PRIMARY KEY, n int, body text); ALTER TABLE t ALTER body SET STORAGE EXTERNAL;
	 CREATE TABLE wide (id int PRIMARY KEY, n int, $columns); INSERT INTO wide SELECT g, g FROM generate_series(1, 500) g");
$bridge->create_stream(options => { memory_limit => '64MB' })->sync->call('stop_stream');
$bridge->mysql->sql('ALTER TABLE wide ADD UNIQUE (n)');
$bridge->call('start_stream');

# The sanitizers' own memory counts too, so the bound is generous.
cmp_ok(
	growth_over(
		q{DO $$ BEGIN INSERT INTO t VALUES (1, 0, repeat('x', 300000));
		  FOR i IN 1..2000 LOOP UPDATE t SET n = i; END LOOP; END $$}),
	'<', 100,
	'many updates beside one large value take little memory');
cmp_ok(growth_over('BEGIN;' . 'UPDATE wide SET n = -n;' x 30 . 'COMMIT'),
	'<', 100, 'and so do statements that are mostly names');
$bridge->is_equal('both arrive');

# During a large delete, InnoDB's estimate of the rows reaches zero long before the rows do.
$bridge->reset->sql('CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t SELECT generate_series(1, 50000)');
$bridge->create_stream->sync->call('stop_stream');
$bridge->mysql->sql(
	q{ALTER TABLE t STATS_AUTO_RECALC = 0;
	  UPDATE mysql.innodb_table_stats SET n_rows = 0, clustered_index_size = 200 WHERE table_name = 't';
	  FLUSH TABLES t});

# The ALTER has the table compared, which scans it.
$bridge->call('start_stream');
$bridge->sync;
my $earlier = $bridge->mysql->counter('Handler_read_rnd_next');
$bridge->sql('DELETE FROM t WHERE id > 40000');
$bridge->sync;
cmp_ok($bridge->mysql->counter('Handler_read_rnd_next') - $earlier, '<', 40_000, 'deletes scan no table that is thought to be empty');
$bridge->is_equal('and find their rows');

done_testing();
