# A change does not overtake the chunk of the copy that holds its row, and later scans read
# the columns as they are by then.  A table that is locked lets the others go first.
use strict;
use warnings;

use Test::More;

use CdcBridge::FromMySQL;

my $bridge = CdcBridge::FromMySQL->new;
my $mysql  = $bridge->mysql;

$mysql->sql(
	q{CREATE TABLE t (id int PRIMARY KEY);
	  INSERT INTO t WITH RECURSIVE g (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM g WHERE n < 200) SELECT 100000 + n FROM g});

# At this rate a turn of the copy ends with row 160, and the chunk of row 141 waits for a lock here.
$bridge->sql(
	q{CREATE SCHEMA shop;
	  CREATE FUNCTION shop.slow(id int) RETURNS boolean
	  RETURN CASE id WHEN 100141 THEN pg_advisory_xact_lock_shared(1) IS NOT NULL ELSE true END;
	  CREATE TABLE shop.t (id int PRIMARY KEY CHECK (shop.slow(id)))});
my $holder = $bridge->session;
$holder->do('SELECT pg_advisory_lock(1)');
$bridge->create_stream(options => { batch_rows => 20, copy_rate_limit => '1kB', heartbeat_interval => 0, syncpoint_interval => 0 });
$bridge->wait_until(q{SELECT true FROM pg_locks WHERE locktype = 'advisory' AND NOT granted});
$mysql->sql('DELETE FROM t WHERE id BETWEEN 100141 AND 100160');

# A worker that did not wait for the chunk has passed the DELETE on by the time that it reports a wait.
$bridge->wait_until(q{SELECT waiting_on IS NOT NULL FROM cdc_bridge.stream_status});
$holder->disconnect;
$bridge->is_equal('the deleted rows are gone');

$bridge->reset;
$mysql->sql('CREATE TABLE t (id int PRIMARY KEY, a varchar(9) CHARSET utf8mb4) CHARSET latin1');
$bridge->create_stream->sync;
$mysql->sql(q{ALTER TABLE t ADD b varchar(9), MODIFY a varchar(20); INSERT INTO t VALUES (1, 'é', 'é')});
$bridge->sync;
is($bridge->value(q{SELECT different FROM cdc_bridge.verify('s')}), 0, 'verify knows the character sets that an ALTER TABLE left unsaid');

$bridge->reset;
$mysql->sql("CREATE TABLE $_ (id int PRIMARY KEY); INSERT INTO $_ VALUES (1)") for qw(a b);
$mysql->sql('INSERT INTO a SELECT id + (SELECT count(*) FROM a) FROM a') for 1 .. 14;
$bridge->create_stream(options => { batch_rows => 20, copy_rate_limit => '1kB' });
$bridge->wait_until(q{SELECT rows_copied > 0 FROM cdc_bridge.table_status WHERE table_name = 'a'});
my $locker = $mysql->session;
$locker->do('LOCK TABLES a WRITE');
ok( $bridge->wait_until(
		q{SELECT waiting_on ~ 'has locked table a$' AND t.state = 'streaming'
		  FROM cdc_bridge.stream_status, cdc_bridge.table_status t WHERE table_name = 'b'}),
	'the copy names a locked table, and copies the others meanwhile');
$locker->disconnect;
$bridge->call('alter_stream', undef, { copy_rate_limit => undef, batch_rows => undef });
$bridge->is_equal('the locked table follows');

done_testing();
