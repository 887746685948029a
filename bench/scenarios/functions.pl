# Each function and view on one table, and on eight streams of 2,000 tables in all and a million events.
use strict;
use warnings;

use Bench::Measure   qw(seconds_of);
use Bench::Workloads qw(numbered_tables);

my @CALLS = (
	(   map { "count(v) FROM $_ v" }
		  qw(stream_status table_status column_map stream_options subscription_status watermarks)),
	'metrics()', q{claim_events('feed', 'one')}, 'wait_for_sync(NAME)', 'create_syncpoint(NAME)',
	q{count(*) FROM verify(NAME, 't1')}, 'count(*) FROM verify(NAME)', 'count(*) FROM check_stream(URL)',
	'stop_stream(NAME)', 'start_stream(NAME)', q{alter_stream(NAME, options => '{"workers": 2}')},
	q{set_column(NAME, 't1', 'n', 'renamed')}, q{remove_table(NAME, 't1')}, q{add_table(NAME, 't1')},
	q{resync(NAME, 't1')}, 'count(*) FROM cutover(NAME, dry_run => true)', 'drop_stream(NAME)');

my $time_calls = sub {
	my ($rig, $target, $size, $server) = @_;
	my $session = $target->session;
	my %literal = (NAME => $session->quote($target->stream), URL => $session->quote($target->url));
	$session->do('SET search_path = cdc_bridge, public; SET synchronous_commit = on');
	for my $call (@CALLS)
	{
		my $seconds = seconds_of(sub { $session->do('SELECT ' . $call =~ s/(NAME|URL)/$literal{$1}/gr) });
		$rig->report->figure($server, "$size: " . $call =~ s/^count.*? FROM | v$//gr, 1000 * $seconds, 'ms');
		$target->sync if $call !~ /^(stop|drop)_/;
	}
};

return sub {
	my ($rig) = @_;
	my ($server) = reverse $rig->servers;
	for my $installation ([ 'small', 1, 1, 0 ], [ 'large', 8, $rig->scaled(2000), $rig->scaled(1_000_000) ])
	{
		my ($size, $streams, $tables, $events) = @{$installation};
		$rig->clear;
		numbered_tables($rig->source, $tables);
		my @targets = map { $rig->target($server) } 1 .. $streams;
		for my $index (0 .. $#targets)
		{
			$targets[$index]
			  ->create_stream(tables => [ map { "t$_" } grep { ($_ - 1) % $streams == $index } 1 .. $tables ])->sync;
		}
		$rig->source->sql(
			"INSERT INTO cdc_bridge.events (stream, kind) SELECT 'old', 'started' FROM generate_series(1, $events);
			 SELECT cdc_bridge.subscribe('feed'); ANALYZE");
		$time_calls->($rig, $targets[0], $size, $server);
	}
};
