# Watermarks, lag and events, and what pg_monitor sees of them.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
$bridge->sql(
	'CREATE TABLE t (id int PRIMARY KEY, v float8);
	 CREATE TABLE quiet (id int PRIMARY KEY);
	 INSERT INTO t VALUES (1);
	 CREATE PUBLICATION everything FOR ALL TABLES;
	 CREATE ROLE watcher IN ROLE pg_monitor');
$bridge->create_stream->sync;

my $written = $bridge->sql('INSERT INTO t VALUES (2); SELECT pg_current_wal_lsn()');
$bridge->sync;
is( $bridge->sql(
		"SELECT table_name, lsn >= '$written', lsn <= (SELECT applied_lsn FROM cdc_bridge.stream_status)
		 FROM cdc_bridge.watermarks ORDER BY 1"),
	"public.quiet|t|t\npublic.t|t|t\n|t|t",
	'the stream and each table have a current watermark');
like(
	$bridge->sql(q{SELECT query FROM pg_stat_activity WHERE backend_type = 'cdc_bridge worker'}),
	qr/^stream s: /,
	'the worker says what it is doing');

$bridge->call('stop_stream');
$bridge->wait_until(q{SELECT true FROM cdc_bridge.events WHERE kind = 'stopped'});
is($bridge->status->{lag}, '00:00:00', 'a stopped stream with nothing to apply has no lag');
$bridge->sql('INSERT INTO t VALUES (3)');
ok($bridge->wait_until(q{SELECT lag > '0' AND lag_bytes > 0 FROM cdc_bridge.stream_status}),
	'it lags once the source is written');
$bridge->pg->restart;
isnt($bridge->status->{lag}, '00:00:00', 'also after a restart');
$bridge->call('start_stream');
is($bridge->sync->status->{lag}, '00:00:00', 'until it has caught up');

$bridge->sql(q{DELETE FROM cdc_bridge.watermarks; INSERT INTO t VALUES (987654, 'NaN')});
like($bridge->wait_for_failure, qr/987654/, 'a superuser sees the key of a bad row');
is( $bridge->sql(
		'SELECT table_name FROM cdc_bridge.watermarks WHERE error IS NOT NULL ORDER BY 1'),
	"public.t\n",
	'the error is recorded although the watermarks were removed');
is($bridge->table_status($_->[0])->{state}, $_->[1], "table $_->[0] is $_->[1]")
  for [ t => 'failed' ], [ quiet => 'streaming' ];

for my $relation (qw(stream_status table_status watermarks events))
{
	my $seen = $bridge->sql("SET ROLE watcher; TABLE cdc_bridge.$relation");
	like($seen, qr/public[.]t.*"?v"?|"?v"?.*public[.]t/, "pg_monitor sees the error in $relation");
	unlike($seen, qr/[^\d.]987654\D|s3cret/, 'but no row value and no password');
}

is( $bridge->sql(
		q{SELECT string_agg(kind, ' ' ORDER BY id) FROM cdc_bridge.events
		  WHERE coalesce(detail->>'table_name', 'public.t') = 'public.t'}),
	'started copy_started copy_finished stopped started failed',
	'events tell the story');

$bridge->sql(
	q{INSERT INTO cdc_bridge.events (stream, kind) SELECT 's', 'old' FROM generate_series(1, 10000);
	  INSERT INTO cdc_bridge.rejected_rows (stream, action, ordinal, number)
	  SELECT 's', 'old', n, n FROM generate_series(1, 100000) n});
$bridge->call('alter_stream', undef, { unfit_values => 'null' });
$bridge->call('start_stream');
is( $bridge->sync->sql(
		q{SELECT (SELECT count(*) FROM cdc_bridge.events), count(*), min(number)
		  FROM cdc_bridge.rejected_rows}),
	'10000|100000|2',
	'the oldest events and rejected rows make room');

done_testing();
