# A cutover that meets writes, or is interrupted.
use strict;
use warnings;

use DBD::Pg qw(:async);
use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge  = CdcBridge::Fixture->new;
my $mysql   = $bridge->mysql;
my $cutover = q{SELECT count(*) FROM cdc_bridge.cutover('s')};
my $caller  = $bridge->session;

# Starts a cutover, and returns once it waits to alter the table.  Returns what holds it up.
sub held_at
{
	my ($table) = @_;
	my $reader = $mysql->session;
	$reader->do($_) for 'BEGIN', "SELECT * FROM $table";
	$caller->do($cutover, { pg_async => PG_ASYNC });
	poll_until(
		"the cutover waits for $table",
		sub {
			$mysql->sql(
				qq{SELECT 1 FROM information_schema.PROCESSLIST
				   WHERE INFO LIKE 'ALTER TABLE `$table`%' AND STATE LIKE '%lock%'});
		});
	return $reader;
}

sub outcome { return eval { $caller->pg_result; q{} } // $@ }

$bridge->sql(
	'CREATE TABLE a (id serial PRIMARY KEY, code int, UNIQUE (code, id)) PARTITION BY RANGE (id);
	 CREATE TABLE a1 PARTITION OF a DEFAULT;
	 CREATE TABLE b (n int PRIMARY KEY DEFERRABLE, a int REFERENCES a);
	 ALTER TABLE b REPLICA IDENTITY FULL;
	 CREATE TABLE other (n int);
	 INSERT INTO a (code) VALUES (1); INSERT INTO b VALUES (1, 1), (2, 1)');
$bridge->create_stream(tables => [qw(a b)], options => { heartbeat_interval => '50ms' })->sync;

my $writer = $bridge->session;
$writer->do('BEGIN; INSERT INTO a1 VALUES (100, 2)');
like($bridge->error($cutover), qr/being written.*process $writer->{pg_pid}/s, 'an open writer refuses');
$writer->do(q{PREPARE TRANSACTION 'later'});
like($bridge->error($cutover), qr/being written.*'later'/s, 'as does a prepared one');
$writer->do(q{COMMIT PREPARED 'later'});

my $reader = held_at('a');
$writer->do(q{SET lock_timeout = '1ms'; UPDATE b SET n = 3 - n; INSERT INTO a (code) VALUES (3)});
$reader->do('COMMIT');
like(outcome(), qr/being written.*The stream goes on/s, 'and a change while it works');
$bridge->is_equal('which the stream then applies', except => ['other']);

$reader = held_at('a');
$writer->do('ALTER TABLE b ADD extra int');
$reader->do('COMMIT');
like(outcome(), qr/being written.*public.b was altered/s, 'and so does a schema change');
$bridge->is_equal('which the stream follows', except => ['other']);

sub interrupt_after_sealing
{
	my $holder = held_at('b');
	$bridge->sql("SELECT pg_cancel_backend($caller->{pg_pid})");
	like(outcome(), qr/canceling/, 'a cutover can be cancelled');
	$holder->do('COMMIT');
	like($bridge->wait_for_failure, qr/cutover was interrupted/, 'late in it, the stream fails');
	return;
}

interrupt_after_sealing();
$writer->do('INSERT INTO a (code) VALUES (4)');
like($bridge->error($cutover), qr/being written.*resync/s, 'a change since then is not passed over');
$bridge->call('resync');
$bridge->is_equal('resync goes back to streaming', except => ['other']);

interrupt_after_sealing();
$writer->do('INSERT INTO other VALUES (1); BEGIN; INSERT INTO other VALUES (2); SELECT FROM a');
is($bridge->error($cutover), q{}, 'a second call finishes, despite readers and other tables');
$writer->do('COMMIT');
is(join(q{}, $bridge->differences(only => [qw(a b)])), q{}, 'with all rows');
like(
	$mysql->sql('SHOW CREATE TABLE b'),
	qr/PRIMARY KEY.*FOREIGN KEY(?!.*cdc_bridge)/s,
	'and all keys');

$bridge->reset->sql(
	q{CREATE TABLE t (id int PRIMARY KEY, a text DEFAULT E'it''s \\\\ é\n', b jsonb DEFAULT '["\""]', c bytea DEFAULT '\x275c')});
$bridge->create_stream->sync->call('cutover');
is( $bridge->mysql->sql(q{INSERT INTO t (id) VALUES (1); SELECT concat_ws(' ', hex(a), hex(b), hex(c)) FROM t}),
	'69742773205C20C3A90A 5B225C22225D 275C',
	'quotes and backslashes in the default of a long column arrive as they are');

$bridge->reset->sql('CREATE TABLE t (id int PRIMARY KEY, up int REFERENCES t)');
$mysql->sql(
	q{CREATE USER plain IDENTIFIED BY 'x';
	  GRANT SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX ON shop.* TO plain});
$bridge->create_stream(url => $bridge->url(user => 'plain', password => 'x'))->sync;
is( scalar(grep { $bridge->error("SELECT cdc_bridge.cutover('s', $_)") =~ /add foreign keys.*GRANT/s } qw(true false)),
	$mysql->is_mariadb ? 0 : 2,
	'where foreign keys need a privilege, a cutover and its dry run refuse at the start');
is($bridge->status->{state}, 'cut_over', 'MariaDB needs none') if $mysql->is_mariadb;
$bridge->is_equal('and the stream goes on') if !$mysql->is_mariadb;

done_testing();
