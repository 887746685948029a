# A target table that someone alters or replaces is noticed, and copied afresh only if its rows suffer.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

my $COLUMNS = '(id int PRIMARY KEY, seen timestamp, n int, body text)';
my $ROWS    = q{(1, '2020-01-01 10:00:00.7', 1, repeat('x', 9000)), (2, NULL, 2, repeat('é', 9000))};
my $CLONE   = 'CREATE TABLE %_new LIKE %';
my $SWAP    = 'DROP TABLE %; RENAME TABLE %_new TO %';
my $UPDATE  = 'UPDATE % SET n = n + 10';

# The fresh copies that it takes, what is done at the target to table %, and then at the source.
my %cases = (
	narrowed  => [ 1, 'ALTER TABLE % MODIFY seen DATETIME', q{INSERT INTO % VALUES (3, '2020-01-01 10:00:00.2')} ],
	not_null  => [ 1, 'UPDATE % SET seen = NOW(); ALTER TABLE % MODIFY seen DATETIME(6) NOT NULL' ],
	no_column => [ 1, 'ALTER TABLE % DROP n' ],
	widened   => [ 0, 'ALTER TABLE % MODIFY n BIGINT' ],
	no_key    => [ 0, 'ALTER TABLE % DROP PRIMARY KEY' ],
	indexed   => [ 0, 'CREATE INDEX mine ON % (n)' ],
	flushed   => [ 0, 'FLUSH TABLES %' ],
	optimized => [ 0, 'ALTER TABLE % FORCE' ],
	commented => [ 0, q{ALTER TABLE % COMMENT 'ours, too'} ],
	truncated => [ 1, 'TRUNCATE %', 'INSERT INTO % VALUES (3)' ],
	deleted   => [ 1, 'DELETE FROM %', 'INSERT INTO % VALUES (3)' ],
	and_back  => [ 1, 'ALTER TABLE % MODIFY seen DATETIME; ALTER TABLE % MODIFY seen DATETIME(6), ADD own INT', 'INSERT INTO % VALUES (3)' ],
	put_back  => [ 1, 'ALTER TABLE % DROP body; ALTER TABLE % ADD body LONGTEXT' ],
	outdated  => [ 1, "$CLONE; INSERT INTO %_new SELECT * FROM % LIMIT 1; CREATE INDEX mine ON %_new (n); $SWAP", 'INSERT INTO % VALUES (3)' ],
	recreated => [ 1, "$CLONE; $SWAP" ],
	restored  => [ 1, "$CLONE; INSERT INTO %_new SELECT * FROM % LIMIT 1; $SWAP" ],
	by_hand   => [ 1, 'DROP TABLE %; CREATE TABLE % (id INT PRIMARY KEY, seen DATETIME(6), n INT, body LONGTEXT)' ],
	unique    => [ 0, 'ALTER TABLE % ADD UNIQUE (n)', 'UPDATE % SET n = 3 WHERE id = 2; UPDATE % SET n = 2 WHERE id = 1' ],
	triggered => [ 0, 'CREATE TRIGGER %_seen BEFORE INSERT ON % FOR EACH ROW INSERT INTO inserted VALUES (NEW.body)' ]);

sub change
{
	my ($table, $there, $here) = @_;
	$mysql->sql($there =~ s/%/$table/gr);
	return $bridge->sql('BEGIN; ' . ($here // $UPDATE) =~ s/%/$table/gr . '; COMMIT');
}

# The table is written just before its change, so that only its prepared statement can tell.
sub change_under_worker
{
	my ($table, @change) = @_;
	$bridge->sql("UPDATE $table SET n = n");
	$bridge->sync;
	return change($table, @change);
}

sub copies
{
	my ($table) = @_;
	return $bridge->value(
		q{SELECT count(*) FROM cdc_bridge.events WHERE kind = 'copy_required' AND detail->>'table_name' LIKE $1},
		"public.$table");
}

sub restart { $bridge->call($_) for qw(stop_stream start_stream); return }

my @names = sort keys %cases;
$mysql->sql('CREATE TABLE inserted (body LONGTEXT) ENGINE = MyISAM; CREATE TABLE parent (id INT PRIMARY KEY)');
$bridge->sql(
	join q{},
	map { "CREATE TABLE $_ $COLUMNS; ALTER TABLE $_ ALTER body SET STORAGE EXTERNAL; INSERT INTO $_ VALUES $ROWS;" }
	  qw(child engine foreign_rows), map { ("running_$_", "stopped_$_") } @names);
$bridge->sql(q{CREATE TABLE worded (k text PRIMARY KEY, n int); INSERT INTO worded VALUES ('x', 1)});
$bridge->create_stream(options => { workers => 1 })->sync;

# Creation times are in whole seconds.
poll_until(
	'all tables are older than this second',
	sub {
		$mysql->sql(
			'SELECT NOW() > MAX(create_time) + INTERVAL 1 SECOND FROM information_schema.tables
			 WHERE table_schema = DATABASE()');
	});

$bridge->call('stop_stream');
change("stopped_$_", @{ $cases{$_} }[ 1, 2 ]) for @names;
$bridge->call('start_stream');
$bridge->is_equal('tables that were changed while the stream was stopped are exact again');
is(copies("stopped_$_"), $cases{$_}[0], "$_: fresh copies") for @names;

for my $name (@names)
{
	my $worker = $bridge->worker_pid;
	change_under_worker("running_$name", @{ $cases{$name} }[ 1, 2 ]);
	$bridge->is_equal("$name, while the stream runs", only => ["running_$name"]);
	is(copies("running_$name"), $cases{$name}[0], '... and its fresh copies');
	is($bridge->worker_pid,     $worker,          '... and the same worker') if $name eq 'flushed';
}
is($mysql->sql('SELECT count(*) FROM inserted'), 0, 'no trigger has seen a stand-in, not even one rolled back');

change_under_worker('child', 'INSERT INTO parent VALUES (1), (2); ALTER TABLE % ADD FOREIGN KEY (n) REFERENCES parent (id)');
like($bridge->wait_for_failure, qr/rejected a change of table public.child/, 'a new foreign key is enforced');
$mysql->sql('INSERT INTO parent VALUES (11), (12)');
$bridge->call('start_stream');

change_under_worker('engine', 'ALTER TABLE % ENGINE = MyISAM');
like($bridge->wait_for_failure, qr/not transactional/, 'an engine without transactions stops the stream');
is($mysql->sql('SELECT max(n) FROM engine'), 2, '... before it has taken a row');
$mysql->sql('ALTER TABLE engine ENGINE = InnoDB');
$bridge->call('start_stream');

change_under_worker(
	'worded',
	'DROP TABLE %; CREATE TABLE % (k VARCHAR(9) COLLATE utf8mb4_general_ci PRIMARY KEY, n INT)',
	q{INSERT INTO % (k) VALUES ('a'), ('A')});
my ($alter) = $bridge->wait_for_failure =~ /takes different keys for equal.*At the target: (.*?);/s;
$mysql->sql($alter);
$bridge->call('start_stream');
$bridge->is_equal('a collation that merges keys stops it, until the hint has been followed');

change_under_worker('foreign_rows', "$CLONE; ALTER TABLE %_new COMMENT ''; INSERT INTO %_new (id) VALUES (7); $SWAP");
like($bridge->wait_for_failure, qr/may not be the source's.*resync/s, q{someone else's rows are not overwritten});
is($mysql->sql('SELECT id FROM foreign_rows'), 7, '... and stay');
$bridge->call('resync', 'foreign_rows');
$bridge->is_equal('... until resync');

$bridge->sql('CREATE TABLE young (id int PRIMARY KEY, n int); INSERT INTO young VALUES (1, 1)');
$bridge->sync;
$mysql->sql('TRUNCATE young');
restart();
$bridge->is_equal('a table that is found empty is copied again, whatever its creation time', only => ['young']);

$mysql->sql('SET GLOBAL max_prepared_stmt_count = 0');
restart();
change_under_worker('running_flushed', 'ALTER TABLE % DROP PRIMARY KEY');
$bridge->is_equal('a server that prepares no statements is watched too', only => ['running_flushed']);

$bridge->sql('ALTER TABLE running_commented ADD later int');
$bridge->is_equal('a table with a comment of the user still follows the source', only => ['running_commented']);
like(
	$mysql->sql(q{SELECT table_comment FROM information_schema.tables WHERE table_name = 'running_commented'}),
	qr/ ours, too\z/, '... and keeps that comment');

my $copies = copies('%');
$bridge->sql(
	'DELETE FROM running_indexed; TRUNCATE running_widened; CREATE INDEX ON stopped_indexed (seen);
	 ALTER TABLE stopped_widened RENAME TO renamed; ALTER TABLE stopped_flushed ADD c int');
$bridge->sync;
restart();
$bridge->is_equal('the stream empties, alters and renames tables itself');
is(copies('%'), $copies, q{... and does not take that for someone else's work});

$mysql->sql('SET GLOBAL max_prepared_stmt_count = DEFAULT');
$bridge->reset->sql('CREATE TABLE busy (id int PRIMARY KEY, n int); INSERT INTO busy SELECT generate_series(1, 400), 0');
$bridge->create_stream(options => { workers => 4, batch_rows => 10 })->sync;
for my $there ('FLUSH TABLES', 'ALTER TABLE busy ADD INDEX (id), ALGORITHM = COPY', 'ALTER TABLE busy DROP PRIMARY KEY')
{
	$bridge->sql('DO $$ BEGIN FOR i IN 0..599 LOOP UPDATE busy SET n = n + 1 WHERE id % 40 = i % 40; COMMIT; END LOOP; END $$');
	$mysql->sql($there);
	$bridge->sql('UPDATE busy SET n = n + 1');
	$bridge->is_equal("$there, amid batches on several connections");
}

my $locker = $mysql->session;
$bridge->call('stop_stream');
$mysql->sql('ALTER TABLE busy ADD own INT');
$locker->do('LOCK TABLES busy WRITE');
$bridge->call('start_stream');
$bridge->wait_until(q{SELECT waiting_on LIKE 'a lock at the target, to compare%' FROM cdc_bridge.stream_status});
$locker->do('UNLOCK TABLES');
$bridge->is_equal('a comparison makes way for a lock, and is repeated');

$mysql->sql('DELETE FROM busy');
poll_until('a table that is not written is looked at too', sub { copies('busy') == 1 });
$bridge->is_equal('... and is copied again');

done_testing();
