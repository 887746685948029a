# A crash of one of the bridge's processes restarts the server, so it is retried ever more slowly.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);
use CdcBridge::Receiver;

my $bridge = CdcBridge::Fixture->new(pg_conf => 'restart_after_crash = on');
my $pg     = $bridge->pg;
my $folder = $pg->data_dir . '/pg_stat_tmp';
$bridge->sql('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (0)');
$bridge->create_stream->sync;
my $slot     = $bridge->status->{slot_name};
my $database = $bridge->value('SELECT oid FROM pg_database WHERE datname = current_database()');

# Returns, once the server is back, the pauses that it has logged.
sub crash
{
	my ($pid, $signal) = @_;
	my ($witness, $offset) = ($bridge->session, -s $pg->logfile);
	kill $signal, $pid or die "no process $pid\n";
	poll_until('the server has noticed', sub { !$witness->ping });
	$bridge->wait_until('SELECT true');
	return join q{ }, slurp_file($pg->logfile, $offset) =~ /The pause is (\S+) s/g;
}

sub process
{
	my ($kind) = @_;
	return poll_until("a $kind runs", sub { $bridge->pid_of($kind) });
}

# Writes a CrashRecord of ten crashes, so that the pause after the next outlasts the test.
sub pretend_crashes
{
	my ($scope) = @_;
	unlink "$folder/cdc_bridge.crashed.$scope";
	append_to_file("$folder/cdc_bridge.crashed.$scope", pack 'l x![q] q Z32', 10, (time - 946_684_800) * 1e6, q{});
	return;
}

sub goes_on
{
	my ($name) = @_;
	$bridge->sql('INSERT INTO t SELECT max(id) + 1 FROM t');
	return $bridge->is_equal($name);
}

my $bystander = $bridge->session;
is(crash($bystander->{pg_pid}, 'KILL'), q{}, "another backend's crash costs no pause");

for my $case ([ ILL => '0.5' ], [ KILL => '1.0' ], [ ILL => '2.0' ])
{
	my ($signal, $pause) = @{$case};
	my ($pid,    $began) = (process('worker'), $bridge->value('SELECT now()'));
	is(crash($pid, $signal), $pause, "a worker's SIG$signal costs $pause s");
	ok( $bridge->value(
			q{SELECT backend_start >= $2::timestamptz + $3::interval FROM pg_stat_activity WHERE pid = $1},
			process('worker'), $began, "$pause s"),
		'and the next worker starts no sooner');
}
goes_on('the stream goes on by itself');

my %scope = (worker => $slot, copier => $slot, supervisor => "supervisor_$database", launcher => 'launcher_0');
for my $kind (sort keys %scope)
{
	my $holder = $bridge->session;
	if ($kind eq 'copier')
	{
		$bridge->call('stop_stream');
		$bridge->call('resync', 't');
		$holder->do('BEGIN; LOCK t');
		$bridge->call('start_stream');
	}
	pretend_crashes($scope{$kind});
	is(crash(process($kind), 'KILL'), '512.0', "the crash of a $kind is counted");
	$pg->restart if $kind eq 'worker';
	like(
		join(q{ }, @{ $bridge->wait_for_state('retrying') }{qw(last_error hint)}),
		qr/$kind crashed or was killed \(crash 11\), and waits until .*start_stream/,
		'the status says why the stream waits');
	is($bridge->pid_of('worker'), undef, 'and no worker runs');
	$bridge->call('start_stream');
	goes_on('start_stream ends the pause');
}

my $receiver = CdcBridge::Receiver->new(replies => ['silence']);
$bridge->value(q{SELECT cdc_bridge.subscribe('hook', '{stopped}', webhook => $1, timeout => '1h')}, $receiver->url);
$bridge->sql(q{SELECT cdc_bridge.record_event('s', 'stopped', NULL)});
$receiver->wait_for(1);
pretend_crashes("notifier_$database");
is(crash(process('notifier'), 'KILL'), '512.0', 'the crash of a notifier is counted');
ok($bridge->wait_until(q{SELECT last_error ~ 'notifier crashed' FROM cdc_bridge.subscription_status}),
	"the subscription's status says so");
goes_on('which holds up no stream');
$bridge->call('start_stream');
ok($bridge->wait_until('SELECT pending = 0 FROM cdc_bridge.subscription_status'), 'start_stream ends that pause too');

# What a power cut leaves behind: the markers of all processes.
unlink glob "$folder/cdc_bridge.crashed.*";
my @markers = glob "$folder/cdc_bridge.running.*";
$pg->stop('immediate');
is_deeply([ glob "$folder/cdc_bridge.*" ], [], 'an immediate shutdown counts as no crash');
append_to_file($_, q{}) for @markers, "$folder/cdc_bridge.running.copier.1.$slot";
my $offset = -s $pg->logfile;
$pg->start;
is(join(q{ }, slurp_file($pg->logfile, $offset) =~ /The pause is (\S+) s, and concerns $slot/g),
	'0.5', 'a power cut costs one short pause');
goes_on('after which the stream goes on');

done_testing();
