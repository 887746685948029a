package Bench::Measure;

=head1 NAME

Bench::Measure - clocks and gauges

=cut

use strict;
use warnings;

use Carp        qw(croak);
use Exporter    qw(import);
use List::Util  qw(sum0);
use POSIX       qw(_SC_CLK_TCK sysconf);
use Time::HiRes qw(CLOCK_MONOTONIC clock_gettime sleep);

use PostgreSQL::Test::Utils qw(slurp_file);

use CdcBridge::Poll qw(timeout);

our @EXPORT_OK = qw(await await_quiet create_marks idle_cpu_percent mark mark_latency percentile
  private_megabytes seconds_and_cores seconds_of visible);

sub seconds_of
{
	my ($work) = @_;
	my $start = clock_gettime(CLOCK_MONOTONIC);
	$work->();
	return clock_gettime(CLOCK_MONOTONIC) - $start;
}

# Polls at that interval; an error in the probe is fatal.
sub await
{
	my ($interval, $probe) = @_;
	my $deadline = time + timeout();
	until ($probe->())
	{
		croak 'timed out' if time > $deadline;
		sleep $interval;
	}
	return;
}

sub _idle_seconds
{
	return (split q{ }, slurp_file('/proc/stat'))[4] / sysconf(_SC_CLK_TCK);
}

# Returns the seconds that the work takes, and how many of the machine's cores are in use meanwhile.
sub seconds_and_cores
{
	my ($work)  = @_;
	my $cores   = () = slurp_file('/proc/stat') =~ /^cpu\d/mg;
	my $before  = _idle_seconds();
	my $seconds = seconds_of($work);
	return ($seconds, $cores - (_idle_seconds() - $before) / $seconds);
}

# Waits, ten seconds at most, until less than a quarter of one core is in use.
sub await_quiet
{
	for (1 .. 40)
	{
		last if (seconds_and_cores(sub { sleep 0.25 }))[1] < 0.25;
	}
	return;
}

sub percentile
{
	my ($percent, @values) = @_;
	return (sort { $a <=> $b } @values)[ $#values * $percent / 100 + 0.5 ];
}

# A mark is a row in a table of its own.  Once it is visible at a target, so is all before it.
sub create_marks
{
	my ($source) = @_;
	return $source->sql('CREATE TABLE marks (id serial PRIMARY KEY)');
}

sub mark
{
	my ($session) = @_;
	$session->do('SET synchronous_commit = on');
	return ($session->selectrow_array('INSERT INTO marks DEFAULT VALUES RETURNING id'))[0];
}

sub visible
{
	my ($session, $mark) = @_;
	return ($session->selectrow_array("SELECT count(*) FROM marks WHERE id = $mark"))[0];
}

# Milliseconds from a commit until it is visible through the reader.
sub mark_latency
{
	my ($writer, $reader) = @_;
	sleep rand 0.02;    # out of step with any timer
	my $mark = mark($writer);
	return 1000 * seconds_of(sub { await(0.0001, sub { visible($reader, $mark) }) });
}

# A process's own memory, without the shared buffers that it has touched; 0 once it is gone.
sub private_megabytes
{
	my ($pid) = @_;
	my ($kilobytes) = (eval { slurp_file("/proc/$pid/status") } // q{}) =~ /^RssAnon:\s*(\d+)/m;
	return ($kilobytes // 0) / 1024;
}

sub _cpu_seconds
{
	my (@pids) = @_;
	my @ticks = map { (split q{ }, slurp_file("/proc/$_/stat") =~ s/.*[)]//sr)[ 11, 12 ] } @pids;
	return sum0(@ticks) / sysconf(_SC_CLK_TCK);
}

# The share of one core that the bridge's processes use while nothing is written.
sub idle_cpu_percent
{
	my ($target, $seconds) = @_;
	my @pids   = map { $target->pid_of($_) // croak "no $_ runs" } qw(worker supervisor launcher);
	my $before = _cpu_seconds(@pids);
	sleep $seconds;
	return 100 * (_cpu_seconds(@pids) - $before) / $seconds;
}

1;
