# A transaction takes a binlog file past 4 GB, and others commit with it.  This writes 12 GB to disk.
use strict;
use warnings;

use Test::More;

use CdcBridge::FromMySQL;

local $ENV{PG_TEST_TIMEOUT_DEFAULT} = 600;
my $bridge = CdcBridge::FromMySQL->new(
	options => [qw(--max-allowed-packet=64M --loose-innodb-log-file-size=512M --loose-innodb-redo-log-capacity=512M)]);
my $mysql = $bridge->mysql;
my $delay = $mysql->is_mariadb
  ? 'binlog_commit_wait_count = 2, GLOBAL binlog_commit_wait_usec = 60000000'
  : 'binlog_group_commit_sync_delay = 1000000';

$mysql->sql(
	q{CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE later (id int PRIMARY KEY);
	  CREATE TABLE filler (id int PRIMARY KEY, n int, v longblob);
	  INSERT INTO filler VALUES (1, 0, REPEAT('x', 10000000))});
$bridge->create_stream(tables => [qw(t later)], options => { heartbeat_interval => 0 })->sync;
$bridge->sql('ALTER TABLE shop.later ADD CONSTRAINT obstacle CHECK (id < 0)');

my ($large, $small) = map { $mysql->session } 1, 2;
$large->do($_) for 'BEGIN', 'INSERT INTO t VALUES (1)', ('UPDATE filler SET n = n + 1') x 225, 'INSERT INTO t VALUES (2)';
$small->do($_) for 'BEGIN', 'INSERT INTO later VALUES (1)';
$mysql->sql("SET GLOBAL $delay");
$large->do('COMMIT', { mariadb_async => 1 });
sleep 1;
$small->do('COMMIT');
$large->mariadb_async_result;
$mysql->sql('SET GLOBAL ' . $delay =~ s/= \d+/= 0/gr);

my ($offset) = $bridge->wait_for_failure =~ /binlog[.]\d+:(\d+)/;
cmp_ok($offset, '>', 2**32, 'the later transaction is named by its offset past 4 GB');
$bridge->call('start_stream');
$bridge->wait_for_failure;
like($bridge->status->{applied_position}, qr/:$offset$/, 'the stream stands between the two');

$bridge->sql('ALTER TABLE shop.later DROP CONSTRAINT obstacle');
$mysql->sql('INSERT INTO t VALUES (3)');
$bridge->call('start_stream');
is($bridge->sync->sql('TABLE shop.later; SELECT count(*) FROM shop.t'), "1\n3", 'and goes on from there');
is($bridge->value(q{SELECT count(*) FROM cdc_bridge.events WHERE kind = 'copy_started'}), 2, 'with no fresh copy');

done_testing();
