# Syncpoints are written once, at the right boundary, and say what a snapshot of the target shows.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::Fixture->new(pg_conf => 'track_commit_timestamp = on');
my $mysql  = $bridge->mysql;

sub wait_for_syncpoint
{
	return $bridge->wait_until('SELECT max(scheduled_at) > $1 FROM cdc_bridge.syncpoints',
		$bridge->value('SELECT now()'));
}

# Commits rows over several intervals, noting the WAL position before each commit.
sub write_slowly
{
	return $bridge->sql('INSERT INTO t (lsn) VALUES (pg_current_wal_insert_lsn()); SELECT pg_sleep(0.03);' x 30);
}

$bridge->sql('CREATE TABLE t (id serial PRIMARY KEY, lsn pg_lsn)');
like(
	$bridge->error(
		q{SELECT cdc_bridge.create_stream('s', '} . $bridge->url . q{', options => '{"syncpoint_resume_lag": "21min"}')}),
	qr/syncpoint_resume_lag" must not be above/,
	'a resume lag above the suppress lag is refused');
$bridge->create_stream(options => { syncpoint_interval => '100ms' })->sync;
ok(wait_for_syncpoint(), 'an idle stream gets syncpoints');

$bridge->call('stop_stream');
my $backlog_start = $bridge->value('SELECT now()');
write_slowly();
$bridge->pg->stop('immediate');
$bridge->pg->start;
$bridge->call('start_stream');
wait_for_syncpoint();
is( $bridge->value(
		q{SELECT count(*) FROM cdc_bridge.syncpoints s, t JOIN t next ON next.id = t.id + 1
		  WHERE s.scheduled_at > $1 AND CASE WHEN pg_xact_commit_timestamp(t.xmin) <= s.scheduled_at
		                                THEN s.source_lsn <= t.lsn ELSE s.source_lsn >= next.lsn END}, $backlog_start),
	0,
	'in a backlog, each stands after the commits up to its time and before the later ones');
is( $bridge->value(
		q{SELECT string_agg(DISTINCT step::text, ',') FROM (
		    SELECT scheduled_at - lag(scheduled_at) OVER (ORDER BY scheduled_at) FROM cdc_bridge.syncpoints) s (step)}),
	'00:00:00.1',
	'none is missing or doubled across a stop and a crash');

$bridge->call('alter_stream', undef, { syncpoint_interval => '1h' });
$bridge->sql('INSERT INTO t DEFAULT VALUES');
my ($made) = $bridge->rows(q{SELECT * FROM cdc_bridge.create_syncpoint('s')});
is($mysql->sql('SELECT count(*) FROM t'), 31, 'create_syncpoint follows all earlier commits');
is( $mysql->sql(
		'SELECT source_lsn, target_position FROM _cdc_bridge_syncpoint ORDER BY scheduled_at DESC LIMIT 1'),
	"$made->{source_lsn}|$made->{target_position}",
	'and returns the row that the target has');
like($made->{target_position}, qr/^(\d+-\d+-\d+|\S+:[\d-]+)$/, 'with a GTID or a binlog position');
is($bridge->value('SELECT count(*) FROM cdc_bridge.syncpoints WHERE scheduled_at = $1', $made->{scheduled_at}),
	1, 'which is mirrored');

$bridge->call('stop_stream');
$bridge->call('alter_stream', undef,
	{ syncpoint_interval => '50ms', syncpoint_suppress_lag => '300ms', syncpoint_resume_lag => '299ms' });
$backlog_start = $bridge->value('SELECT now()');
write_slowly();
$bridge->wait_until(q{SELECT now() - max(pg_xact_commit_timestamp(xmin)) > '301ms' FROM t});
$bridge->call('start_stream');
ok(wait_for_syncpoint(), 'syncpoints resume once a lagging stream has caught up');
is( $bridge->value(
		q{SELECT count(*) FROM cdc_bridge.syncpoints
		  WHERE scheduled_at BETWEEN $1 AND (SELECT max(pg_xact_commit_timestamp(xmin)) FROM t)}, $backlog_start),
	0,
	'none was written while it lagged');
$bridge->wait_until('SELECT syncpoints_suppressed >= 15 AND scans_capped > 0 FROM cdc_bridge.stream_status');
like(
	$bridge->value('SELECT cdc_bridge.metrics()'),
	qr/^cdc_bridge_stream_scans_capped_total\{stream="s"\} [1-9]/m,
	'the cap held reading back, and that is counted');
$bridge->is_equal('and everything got through');

$bridge->call('alter_stream', undef,
	{ syncpoint_retention => '200ms', syncpoint_suppress_lag => undef, syncpoint_resume_lag => undef });
my $mark = $bridge->value(q{SELECT now() AT TIME ZONE 'UTC'});
$bridge->wait_until(q{SELECT min(scheduled_at) AT TIME ZONE 'UTC' > $1 FROM cdc_bridge.syncpoints}, $mark);
ok(poll_until('the target has none from before', sub { $mysql->sql('SELECT min(scheduled_at) > ? FROM _cdc_bridge_syncpoint', $mark) }),
	'old ones go at both ends');

done_testing();
