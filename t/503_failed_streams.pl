# The ways to get a failed stream going again.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new(pg_conf => 'standard_conforming_strings = off');
my $mysql  = $bridge->mysql;

$bridge->sql('CREATE TABLE t (id int PRIMARY KEY, v float8); CREATE TABLE u (LIKE t INCLUDING ALL)');
$bridge->create_stream->sync;

$bridge->sql(
	q{INSERT INTO t VALUES (1, 1);
	  INSERT INTO t VALUES (2, 2), (3, 'NaN');
	  INSERT INTO t VALUES (4, 4)});
my ($position) = $bridge->wait_for_failure =~ m{\b([[:xdigit:]]+/[[:xdigit:]]+)\b};
like(
	$bridge->error("SELECT cdc_bridge.skip_transaction('s', '$position'::pg_lsn + 8)"),
	qr/has not failed on a transaction at/,
	'skip_transaction refuses a position that the error does not name');
$bridge->call('skip_transaction', lc $position);
$bridge->is_equal('it passes over just that transaction', where => { t => 'id IN (1, 4)' });
is($bridge->value('SELECT source_position FROM cdc_bridge.rejected_rows'),
	$position, 'and records it');
like($bridge->error("SELECT cdc_bridge.skip_transaction('s', '$position')"),
	qr/already passed/, 'a position that the stream has passed is refused');

$bridge->sql(q{DELETE FROM t WHERE id = 1; INSERT INTO u VALUES (1, 'NaN')});
$bridge->wait_for_failure;
$bridge->call('remove_table', 'u');
$bridge->is_equal('remove_table retries', only => ['t'], where => { t => 'id = 4' });

$bridge->sql(q{INSERT INTO t VALUES (5, 'NaN')});
$bridge->wait_for_failure;
$bridge->sql(q{SELECT cdc_bridge.set_column('s', 't', 'v', unfit_values => 'null')});
$bridge->sync;
is($mysql->sql('SELECT * FROM t ORDER BY id'), "4|4\n5|NULL", 'set_column retries');

$bridge->call('stop_stream');
$bridge->sql(
	q{SELECT pg_drop_replication_slot(slot_name) FROM cdc_bridge.streams;
	  DELETE FROM t WHERE v = 'NaN'});
$bridge->call('start_stream');
like($bridge->wait_for_failure, qr/resync/, 'a lost slot asks for resync');
$bridge->call('resync');
$bridge->is_equal('which restarts the stream', only => ['t']);

$bridge->reset->sql(q{CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, 'old')});
$bridge->create_stream->sync->mysql->sql('ALTER TABLE t DROP v');
$bridge->sql(q{INSERT INTO t VALUES (2, 'new')});
$bridge->is_equal('a column dropped at the target comes back, with its old values too');

done_testing();
