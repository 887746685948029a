# Both directions under load, schema changes, fresh copies and verify survive fault after fault.
# By default each kind strikes once; FAULTS=, MINUTES=, SEED= and KINDS= choose longer and other runs.
use strict;
use warnings;

use CdcBridge::Disk;
BEGIN { CdcBridge::Disk::allow_mounts() }

use Carp       qw(croak);
use List::Util qw(shuffle);
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep time);

use CdcBridge::Bank;
use CdcBridge::Faults qw(fixture_for_faults inflict no_other_crash);
use CdcBridge::Poll   qw(poll_until);
use CdcBridge::Proxy;

srand($ENV{SEED} // 1);

my $bridge = fixture_for_faults();
my ($pg, $mysql) = ($bridge->pg, $bridge->mysql);
my $proxy = CdcBridge::Proxy->new($mysql->port);
my %disk  = (to_mysql => scalar CdcBridge::Disk->new($mysql->data_dir . '/shop'));
my %bank;

sub open_bank
{
	my ($direction, $through) = @_;
	$bank{$direction} = CdcBridge::Bank->new(
		$through, $direction,
		url     => $through->url(port => $proxy->port),
		options => { workers => 4, batch_rows => 40, stall_threshold => '1s', syncpoint_interval => '1s' });
	$bank{$direction}->open(rate => 40, chores => [qw(alter resync alter verify)], chore_pause => 0.3);
	return;
}

my $tablespace = PostgreSQL::Test::Utils::tempdir_short();
$disk{from_mysql} = CdcBridge::Disk->new($tablespace);
$bridge->sql("CREATE TABLESPACE small LOCATION '$tablespace'");

open_bank(to_mysql   => $bridge);
open_bank(from_mysql => $bridge->with(database => 'dst', mysql_database => 'outlet')->reset('TABLESPACE small'));

# Signals one of the cluster's processes whose type matches, and returns its id.
sub signal_one
{
	my ($signal, $type) = @_;
	return poll_until(
		"a process like $type gets SIG$signal",
		sub {
			my ($process) = shuffle $bridge->rows(
				'SELECT pid FROM pg_stat_activity WHERE backend_type ~ $1 AND pid <> pg_backend_pid()', $type);
			$process && kill($signal, $process->{pid}) && $process->{pid};
		});
}

sub end_one
{
	my ($signal, $type) = @_;
	my $pid = signal_one($signal, $type);
	return poll_until("$type has ended after SIG$signal", sub { !kill 0, $pid });
}

# Each kill counts as the first, so that the pause after it does not grow with the length of the run.
sub kill_one
{
	my ($type) = @_;
	unlink glob $pg->data_dir . '/pg_stat_tmp/cdc_bridge.crashed.*';
	return end_one(KILL => $type);
}

# Now and then for longer than the streams' stall threshold.
sub thaw_later
{
	my @pids = @_;
	sleep(rand() < 0.1 ? 1.5 : rand 0.2);
	return kill 'CONT', @pids;
}

# Returns the ids of all the cluster's processes.
sub freeze_postgres
{
	my ($postmaster) = slurp_file($pg->data_dir . '/postmaster.pid') =~ /^(\d+)/;
	kill 'STOP', $postmaster;
	my @children = split q{ }, slurp_file("/proc/$postmaster/task/$postmaster/children");
	kill 'STOP', @children;
	return ($postmaster, @children);
}

sub kill_postmaster
{
	my @pids = freeze_postgres();
	$pg->kill9;
	kill 'CONT', @pids;
	poll_until('the orphans have ended', sub { !kill 0, @pids });
	return $pg->start;
}

# Reads the log, because a full disk may also keep the error out of the status tables.
sub wait_for_error
{
	my ($bank, $expected, $meanwhile) = @_;
	my ($through, $offset) = ($bank->bridge, -s $pg->logfile);
	return poll_until(
		$bank->direction . ' reports the full disk',
		sub {
			return 1 if slurp_file($pg->logfile, $offset) =~ /cdc_bridge \w+ (?:ERROR|WARNING): .*$expected/;
			return 1 if !$mysql->is_running;
			$meanwhile->() if $meanwhile;
			my $status = $through->status;
			$through->call('resync', 'stock') if $status->{state} eq 'streaming';
			croak "it is $status->{state}: " . ($status->{last_error} // 'no error');
		});
}

# Where nothing can be mounted, MySQL may not write to its files, which it does not survive.
sub forbid_writes
{
	system_or_bail(qw(prlimit --fsize=0 --core=0 --pid), $mysql->pid);
	wait_for_error($bank{to_mysql}, qr/./);
	$mysql->crash;
	return restart_after_full_disk();
}

# MariaDB's crash recovery leaves a stray file for a table that it had no room to create, and then
# asks in its log for the file to be removed.
sub restart_after_full_disk
{
	$mysql->stop;
	if ($mysql->is_mariadb)
	{
		$mysql->start('--skip-networking')->stop;
		unlink grep { !-e s/ibd$/frm/r } glob $mysql->data_dir . '/shop/_cdc_bridge_*.ibd';
	}
	return $mysql->start;
}

sub fill_disk
{
	my ($direction) = @_;
	my $disk = $disk{$direction} // return forbid_writes();
	my $room = 4096 * int rand 50;

	# Each table that a fresh copy replaces makes room again.
	wait_for_error($bank{$direction}, qr/full|space|room|\b28\b/i, sub { $disk->fill($room >>= 1) });
	$disk->free;

	# Either make of server may abort over a write that found no room, and takes its time to end.
	$bank{$direction}->wait_for_progress(sub { $mysql->is_running or restart_after_full_disk() });

	# So that it cannot abort later, and leaves nothing for a later crash recovery to stumble over.
	return $direction eq 'to_mysql' && restart_after_full_disk();
}

# Each fault's weight and deed.  Those that take long to recover from are rarer.
my %FAULT = (
	'the worker is terminated'        => [ 12, \&end_one, TERM => '^cdc_bridge worker' ],
	'a copier is terminated'          => [ 2,  \&end_one, TERM => '^cdc_bridge copier' ],
	'a supervisor is terminated'      => [ 5,  \&end_one, TERM => '^cdc_bridge supervisor' ],
	'the launcher is terminated'      => [ 1,  \&end_one, TERM => '^cdc_bridge launcher' ],
	'a process of ours is cancelled'  => [ 3,  \&signal_one, INT => '^cdc_bridge' ],
	'a process of ours is killed'     => [ 4,  \&kill_one, '^cdc_bridge' ],
	'any process is killed'           => [ 2,  \&kill_one, q{.} ],
	'a process of ours freezes'       => [ 8,  sub { thaw_later(signal_one(STOP => '^cdc_bridge')) } ],
	'any process freezes'             => [ 4,  sub { thaw_later(signal_one(STOP => q{.})) } ],
	'PostgreSQL freezes'              => [ 2,  sub { thaw_later(freeze_postgres()) } ],
	'MySQL freezes'                   => [ 4,  sub { thaw_later($mysql->freeze->pid) } ],
	'the postmaster is killed'        => [ 1,  \&kill_postmaster ],
	'PostgreSQL restarts'             => [ 1,  sub { $pg->restart } ],
	'MySQL restarts'                  => [ 1,  sub { $mysql->restart } ],
	'PostgreSQL crashes'              => [ 1,  \&inflict, $bridge, 'PostgreSQL crashes' ],
	'MySQL crashes'                   => [ 2,  \&inflict, $bridge, 'MySQL crashes' ],
	'MySQL kills the sessions'        => [ 6,  \&inflict, $bridge, 'the connections are cut' ],
	map { ("the disk of $_ is full" => [ 2, \&fill_disk, $_ ]) } grep { $disk{$_} || $_ eq 'to_mysql' } keys %bank);
for my $where ('everywhere', 'somewhere', 'before COMMIT', 'after COMMIT', 'with a late COMMIT')
{
	my %weight = (drop => $where =~ /late/ ? 0 : 5, orphan => 5, blackhole => 1);
	for my $harm (grep { $weight{$_} } keys %weight)
	{
		$FAULT{"$harm $where"} = [ $weight{$harm}, sub { $proxy->strike($harm, $where) } ];
	}
}

my $chosen   = $ENV{KINDS} // q{.};
my @kinds    = grep { /$chosen/ } sort keys %FAULT or croak "no kind of fault matches $chosen";
my @weighted = map { ($_) x $FAULT{$_}[0] } @kinds;
my @plan     = shuffle @kinds;
my $faults   = $ENV{FAULTS} // @plan;
push @plan, $weighted[ rand @weighted ] while @plan < $faults;

my $deadline = time + 60 * ($ENV{MINUTES} // 60);
my ($survived, %seconds, %count) = (0);
while ($survived < $faults && time < $deadline)
{
	my ($kind, $began) = ($plan[$survived], time);
	my (undef, $deed, @arguments) = @{ $FAULT{$kind} };
	note sprintf 'fault %d: %s', $survived + 1, $kind;
	$deed->(@arguments);

	# A third of the faults strike while the streams recover from the one before.
	if (rand() < 0.3) { $bridge->wait_until('SELECT true'); sleep rand 0.15 }
	else              { $_->wait_for_progress for values %bank }
	last if grep { $_->diary('wrong') } values %bank;
	$seconds{$kind} += time - $began;
	$count{$kind}++;
	$survived++;
}
note sprintf '%4d x %-34s %5.2f s each', $count{$_}, $_, $seconds{$_} / $count{$_} for sort keys %count;
note "survived $survived faults";

$_->wait_for_progress for values %bank;
$bank{$_}->close_and_check for sort keys %bank;
is($bank{$_}->bridge->value('SELECT count(*) FROM cdc_bridge.syncpoints WHERE scheduled_at < to_timestamp($1)', $^T),
	0, "$_: no syncpoint is from before the stream")
  for sort keys %bank;
no_other_crash($bridge);

done_testing();
