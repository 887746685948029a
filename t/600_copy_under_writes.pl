# A copy ends equal whatever happens to the rows between its chunks.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::Fixture->new;

# Returns with some of the table copied, and the rest far off.
sub copy_part_of
{
	my ($table) = @_;
	$bridge->create_stream(options => { batch_rows => 10, copy_rate_limit => '20kB' });
	return poll_until('some rows are copied',
		sub { $bridge->mysql->sql("SELECT count(*) FROM $table") >= 10 });
}

sub finish_copy
{
	my ($table, $name) = @_;
	is($bridge->table_status($table)->{state}, 'copying', "$name: the copy was still under way");
	$bridge->call('alter_stream', undef, { copy_rate_limit => undef, batch_rows => 100 });
	return $bridge->is_equal($name);
}

my $large_rows = q{
	CREATE TABLE doc (id int PRIMARY KEY, n int, body text);
	ALTER TABLE doc ALTER body SET STORAGE EXTERNAL;
	INSERT INTO doc SELECT g, 0, repeat(md5(g::text), 80) FROM generate_series(1, 3000) g};

$bridge->sql($large_rows);
copy_part_of('doc');
$bridge->sql(
	'UPDATE doc SET n = 1; UPDATE doc SET id = -id WHERE id > 2900; UPDATE doc SET id = -id WHERE id = -2950;
	 UPDATE doc SET id = 9000 WHERE id = 1; DELETE FROM doc WHERE id % 7 = 0');
finish_copy('doc', 'rows with large values move into and out of the copied range');

$bridge->reset->sql($large_rows);
copy_part_of('doc');
$bridge->sql('UPDATE doc SET id = -id');
finish_copy('doc', 'every row moves behind the cursor');

$bridge->reset->sql(
	q{CREATE TABLE pair (a text, b int, v int, PRIMARY KEY (b, a));
	  INSERT INTO pair SELECT md5(g::text), g % 5, 0 FROM generate_series(1, 20000) g});
copy_part_of('pair');
$bridge->sql(
	q{TRUNCATE pair; INSERT INTO pair SELECT g, g % 3, 1 FROM generate_series(1, 20000) g;
	  ALTER TABLE pair ADD w int DEFAULT 4});
finish_copy('pair', 'a table with a composite key is truncated, refilled and altered');

$bridge->reset->sql(
	q{CREATE TABLE bag (n int, t text); ALTER TABLE bag REPLICA IDENTITY FULL;
	  INSERT INTO bag SELECT g % 50, 'x' FROM generate_series(1, 2000) g});
copy_part_of('bag');
isnt($bridge->mysql->sql('SHOW INDEX FROM bag'), q{}, 'a table without a key has an index to find rows from the start');
$bridge->sql(q{DELETE FROM bag WHERE n < 5; UPDATE bag SET t = 'y' WHERE n = 49; INSERT INTO bag VALUES (1, 'x')});
$bridge->is_equal('changes to a table without a key wait for its last chunk');
is($bridge->value(q{SELECT count(*) FROM cdc_bridge.events WHERE kind = 'copy_started'}),
	1, 'and its copy did not start over');

$bridge->reset->sql(
	q{CREATE DOMAIN part AS int; CREATE TABLE doc (id part[] PRIMARY KEY, n int, body text);
	  ALTER TABLE doc ALTER body SET STORAGE EXTERNAL;
	  INSERT INTO doc SELECT ARRAY[g], 0, repeat(md5(g::text), CASE WHEN g > 595 THEN 80 END)
	  FROM generate_series(1, 600) g});
copy_part_of('doc');
$bridge->sql(
	q{UPDATE doc SET n = 1; UPDATE doc SET id = '{0}' WHERE id = '{600}'; DELETE FROM doc WHERE id[1] % 7 = 1});
is($bridge->table_status('doc')->{state}, 'copying', 'a key that cannot be a cursor: the copy was still under way');
$bridge->is_equal('and the changes follow its last chunk');

$bridge->reset->sql(
	'CREATE TABLE locked (id int PRIMARY KEY); CREATE TABLE free (id int PRIMARY KEY);
	 INSERT INTO locked VALUES (1); INSERT INTO free VALUES (1)');
$bridge->create_stream(tables => ['free'])->sync;
$bridge->call('stop_stream');
$bridge->call('add_table', 'locked');
$bridge->call('resync',    'free');
my $holder = $bridge->session;
$holder->do('BEGIN; LOCK TABLE locked');
$bridge->call('start_stream');
$bridge->wait_until(q{SELECT waiting_on ~ 'locked table public.locked' FROM cdc_bridge.stream_status});
$bridge->wait_until(q{SELECT count(*) = 2 FROM cdc_bridge.events WHERE kind = 'copy_finished'});
is($bridge->value('SELECT count(*) FROM pg_locks WHERE NOT granted AND relation IS NOT NULL'),
	0, 'the copier does not queue for a lock, and copies other tables meanwhile');
$holder->do('COMMIT');
$bridge->is_equal('the locked table follows');

done_testing();
