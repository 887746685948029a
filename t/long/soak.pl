# Under a long, light load, the processes' memory and descriptors and the extension's tables stay
# flat: the last third of the run may not exceed the middle third by more than noise.
use strict;
use warnings;

use List::Util qw(max);
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep);

use CdcBridge::Bank;
use CdcBridge::Faults qw(fixture_for_faults no_other_crash);

my $SAMPLES = 60;
my %NOISE   = ('kB of memory' => 256, descriptors => 4, 'kB of table' => 64, rows => 10);

my $seconds = 60 * ($ENV{MINUTES} // 60);
my $bridge  = fixture_for_faults();
my %options = (syncpoint_interval => '5s', syncpoint_retention => $seconds / 10 . 's', heartbeat_interval => '1s');
my %through = (to_mysql => $bridge, from_mysql => $bridge->with(database => 'dst', mysql_database => 'outlet')->reset);
my @banks   = map { CdcBridge::Bank->new($through{$_}, $_, options => \%options) } sort keys %through;
$_->open(rate => 5, chores => [qw(alter verify syncpoint)], chore_pause => 5) for @banks;

# The events are kept up to a number, which this load alone would take days to reach.
$_->sql(q{INSERT INTO cdc_bridge.events (stream, kind, detail) SELECT 's', 'started', '{}' FROM generate_series(1, 10000)})
  for values %through;

my (%series, %pids);

sub sample_processes
{
	for my $process (
		$bridge->rows(
			q{SELECT pid, concat_ws(' in ', backend_type, datname) AS name FROM pg_stat_activity
			  WHERE backend_type ~ '^cdc_bridge (launcher|supervisor|worker)'
			    AND backend_start < now() - interval '1s'}))
	{
		my ($pid, $name) = @{$process}{qw(pid name)};
		my @descriptors = glob "/proc/$pid/fd/*";
		$pids{$name}{$pid} = 1;
		push @{ $series{'kB of memory'}{$name} }, slurp_file("/proc/$pid/status") =~ /^RssAnon:\s*(\d+)/m;
		push @{ $series{descriptors}{$name} }, scalar @descriptors;
	}
	return;
}

sub sample_tables
{
	my ($through) = @_;
	push @{ $series{'kB of table'}{ $_->{name} } }, $_->{size}
	  for $through->rows(
		q{SELECT relname || ' in ' || current_database() AS name, pg_total_relation_size(oid) / 1024 AS size
		  FROM pg_class WHERE relnamespace = 'cdc_bridge'::regnamespace AND relkind = 'r' AND relname <> 'events'});
	push @{ $series{rows}{ 'events in ' . $through->database } }, $through->value('SELECT count(*) FROM cdc_bridge.events');
	push @{ $series{rows}{ "$_ in " . $through->mysql->database } }, $through->mysql->sql("SELECT count(*) FROM $_")
	  for split /\n/, $through->mysql->sql(q{SHOW TABLES LIKE '\_cdc\_bridge\_%'});
	return;
}

for my $sample (1 .. $SAMPLES)
{
	sleep $seconds / $SAMPLES;
	$_->wait_for_progress for @banks;
	sample_processes();
	sample_tables($_->bridge) for @banks;
	note "sample $sample, kB of memory: ", join q{, },
	  map { "$_ $series{'kB of memory'}{$_}[-1]" } sort keys %pids;
}

for my $measure (sort keys %NOISE)
{
	for my $name (sort keys %{ $series{$measure} })
	{
		my @values = @{ $series{$measure}{$name} };
		my ($early, $middle, $late) = map { max splice @values, 0, @values / $_ } 3, 2, 1;
		cmp_ok($late, '<=', $middle + $NOISE{$measure}, "$name: $early, $middle, $late $measure");
	}
}
is(scalar keys %{ $pids{$_} }, 1, "$_ was one process throughout") for sort keys %pids;
for my $bank (@banks)
{
	is(join("\n", $bank->diary('error')), q{}, $bank->direction . ': no statement failed');
	$bank->close_and_check;
}
no_other_crash($bridge);

done_testing();
