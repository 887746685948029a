# What a stream from MySQL cannot apply exactly stops it, with the cause and the way on.
use strict;
use warnings;

use Test::More;

use CdcBridge::FromMySQL;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::FromMySQL->new;
my $mysql  = $bridge->mysql;

sub run_hint
{
	my ($said, $function) = @_;
	my ($call) = $said =~ /(SELECT cdc_bridge[.]$function[(].*?[)];)/ or return fail("$said names $function");
	return $bridge->sql($call);
}

$mysql->sql('CREATE TABLE t (id int PRIMARY KEY, v int, d date, s text); INSERT INTO t (id) VALUES (1)');
$bridge->create_stream->sync;

my $n = 0;
for my $setting (q{binlog_format = 'STATEMENT'}, q{binlog_row_image = 'MINIMAL'})
{
	my ($name) = $setting =~ /(\w+)/;
	$n++;
	$mysql->sql("UPDATE t SET s = '$n'; SET $setting; UPDATE t SET v = $n");
	my $said = $bridge->wait_for_failure;
	like($said, qr/cannot apply the binlog at binlog[.]\d+:\d+ .* needs $name = /, "a session's own $name");
	is($bridge->sql('SELECT s FROM shop.t'), $n, 'all before it is applied');
	run_hint($said, 'resync');
	$bridge->is_equal('resync gets past it');
}

$mysql->sql(q{SET GLOBAL binlog_row_metadata = 'MINIMAL'; INSERT INTO t (id) VALUES (2);
              SET GLOBAL binlog_row_metadata = 'FULL'; INSERT INTO t (id) VALUES (3)});
my $said = $bridge->wait_for_failure;
like($said, qr/binlog_row_metadata = FULL/, 'rows without names');
like($bridge->error(q{SELECT cdc_bridge.skip_transaction('s', 'binlog.000099:4')}), qr/has not failed on/, 'another position is refused');
run_hint($said, 'skip_transaction');
is($bridge->sync->sql('SELECT id FROM shop.t ORDER BY id'), "1\n3", 'only the named transaction is skipped');

$mysql->sql(q{SET sql_mode = ''; INSERT INTO t (id, d) VALUES (4, '0000-00-00'), (5, '2024-02-00')});
$said = $bridge->wait_for_failure;
like($said, qr/column t.d holds a zero or invalid date/, 'a zero date');
is($bridge->table_status('t')->{state}, 'failed', 'its table is named');
run_hint($said, 'set_column');
$mysql->sql(q{INSERT INTO t (id, s) VALUES (6, CONCAT('a', CHAR(0)))});
poll_until('the NUL is met', sub { $bridge->wait_for_failure =~ /column t.s holds a NUL/ });
$bridge->call('alter_stream', undef, { unfit_values => 'nearest' });
is($bridge->sync->sql('SELECT id, d, s FROM shop.t WHERE id > 3 ORDER BY id'), "4||\n5||\n6||a?", 'unfit values are replaced on request');
is($bridge->sql('SELECT action FROM cdc_bridge.rejected_rows ORDER BY number'), "null\nnull\nnearest", 'and recorded');

$bridge->sql('ALTER TABLE shop.t ADD CHECK (v < 100)');
$mysql->sql('INSERT INTO t (id, v) VALUES (7, 1); INSERT INTO t (id, v) VALUES (8, 1), (9, 100), (10, 1)');
like($bridge->wait_for_failure, qr/rejected a change of table t .*"id": ?"9".*check constraint/, 'a row that the target rejects');
is($bridge->sql('SELECT max(id) FROM shop.t'), 7, 'nothing of its transaction is applied');
$bridge->call('alter_stream', undef, { on_error => 'skip' });
is($bridge->sync->sql('SELECT id FROM shop.t WHERE id > 7 ORDER BY id'), "8\n10", 'on_error = skip passes over that row alone');
is($bridge->sql(q{SELECT row_data->>'v' FROM cdc_bridge.rejected_rows WHERE action = 'skipped'}), 100, 'and records it');

$bridge->reset->sql('CREATE SCHEMA shop; CREATE TABLE shop.t (id int PRIMARY KEY, m money, n name, c "char", b numeric, y bytea)');
$mysql->sql(
	q{CREATE TABLE t (id int PRIMARY KEY, m decimal(9,3), n text, c text, b bit(64), y bit(10));
	  INSERT INTO t VALUES (1, -1234.5, 'name', 'c', 5, 258)});
$bridge->create_stream(options => { on_error => 'skip' })->sync;
$mysql->sql(
	q{INSERT INTO t VALUES (2, 0.125, '', '', 0, 0), (3, 0, REPEAT('n', 64), '', 0, 0), (4, 0, '', 'cc', 0, 0),
	    (5, 0, '', '', ~0, 1)});
is( $bridge->sync->sql('SELECT id, m::numeric, n, c, b, y FROM shop.t ORDER BY id'),
	"1|-1234.50|name|c|5|\\x0102\n5|0.00|||18446744073709551615|\\x0001",
	"a target's own types take the value that MySQL has");
is($bridge->sql(q{SELECT row_data->>'id' FROM cdc_bridge.rejected_rows ORDER BY 1}), "2\n3\n4", 'or reject what they would cut');

$bridge->reset;
$mysql->sql('CREATE TABLE t (id int PRIMARY KEY, secret text); INSERT INTO t VALUES (1, NULL)');
$bridge->create_stream(options => { on_ddl => 'stop', exclude_columns => 't.secret' })->sync;
for my $change ('ADD v int', 'MODIFY v bigint', 'RENAME COLUMN v TO w')
{
	$mysql->sql("ALTER TABLE t $change");
	my ($remedy) = $bridge->wait_for_failure =~ /(ALTER TABLE .*)/;
	$bridge->sql($remedy);
	$mysql->sql('UPDATE t SET v = 7') if $change =~ /^ADD/;
	$bridge->is_equal("on_ddl = stop leaves $change to the user", only => ['t']);
}
$mysql->sql('CREATE TABLE gone (id int); INSERT INTO gone VALUES (8)');
$bridge->sync;
for my $change ('ALTER TABLE t DROP w', 'DROP TABLE gone')
{
	$mysql->sql($change);
	$bridge->sql($bridge->wait_for_failure =~ /(ALTER TABLE .*)/);
	$bridge->sync;
}
is($bridge->sql('SELECT w_dropped FROM shop.t; TABLE shop.gone_dropped'), "7\n8", 'its hints set aside what MySQL has dropped');
$bridge->sql('ALTER TABLE shop.t DROP w_dropped; DROP TABLE shop.gone_dropped');
$mysql->sql('ALTER TABLE t RENAME COLUMN secret TO public');
is($bridge->sync->sql('TABLE shop.t'), '1', 'a new name lets no withheld value out');

$bridge->call('stop_stream');
$bridge->sql('CREATE TABLE unrelated (code int PRIMARY KEY)');
like(
	($bridge->pg->psql('src', q{SELECT cdc_bridge.alter_stream('s', options => '{"exclude_columns": "*.code, t.id"}')}))[2],
	qr/\A[^\n]*WARNING: .*code matches no streamed column\nHINT[^\n]*\z/,
	"exclude_columns is checked against MySQL's tables, not this database's");
$bridge->call('alter_stream', undef, { on_ddl => undef, exclude_columns => undef });
$mysql->sql('INSERT INTO t (id) VALUES (2); FLUSH BINARY LOGS');
my $last_file = ($mysql->rows('SHOW BINARY LOGS'))[-1][0];
poll_until('the old files are gone', sub { 1 == (() = $mysql->rows("PURGE BINARY LOGS TO '$last_file'; SHOW BINARY LOGS")) });
$bridge->call('start_stream');
$said = $bridge->wait_for_failure;
like($said, qr/purged its binlog .*binlog_expire_logs_seconds/, 'a purged binlog');
run_hint($said, 'resync');
$bridge->is_equal('resync gets past that too');

$bridge->call('stop_stream');
$mysql->sql($mysql->is_mariadb || $mysql->version =~ /^8[.]0/ ? 'RESET MASTER' : 'RESET BINARY LOGS AND GTIDS');
$bridge->call('start_stream');
like($bridge->wait_for_failure, qr/binlog.*resync/, 'a binlog that was reset');

done_testing();
