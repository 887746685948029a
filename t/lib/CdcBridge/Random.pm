package CdcBridge::Random;

=head1 NAME

CdcBridge::Random - the property test: whatever happens, the target ends equal to the source

=head1 SYNOPSIS

  run_rounds(rounds => 3, schema_changes => 0.1);

A round creates random tables and a stream with small batches, then mixes random transactions
with faults and with calls that steer the stream. The seed decides every statement, though not
how the processes interleave; the test's log lists the statements. In the environment, SEED is
the first round's seed and ROUNDS their number.

=cut

use strict;
use warnings;

use Carp       qw(croak);
use Exporter   qw(import);
use List::Util qw(shuffle);
use Test::More;

use CdcBridge::Faults         qw(faults fixture_for_faults inflict no_other_crash);
use CdcBridge::Random::Rows   qw(insert_many row_change);
use CdcBridge::Random::Schema qw(create_table schema_change start_names table_kinds tables);
use CdcBridge::Random::Values qw(chance pick type_definitions);

our @EXPORT_OK = qw(run_rounds);

my $PHASES       = 3;     # each ends with a comparison
my $TRANSACTIONS = 25;    # in a phase

# The SQLSTATEs of a broken constraint, and of a type or a value that an index cannot take.
my $REFUSED = qr/^(?:23|42704|54000)/;

sub _run
{
	my ($session, $sql) = @_;
	print "$sql;\n";
	return $session->do($sql);
}

# A statement in a subtransaction, which is rolled back if the source refuses it, or by chance.
sub _attempt
{
	my ($round, $session, $sql) = @_;
	my $undo = chance(0.1);
	_run($session, 'SAVEPOINT attempt');
	my $rows = eval { _run($session, $sql) };
	croak "$sql: $@" if !$rows && $session->state !~ $REFUSED;
	_run($session, 'ROLLBACK TO attempt') if $undo || !$rows;
	$round->{rows} += $rows if $rows && $rows > 0 && !$undo;
	return;
}

sub _transaction
{
	my ($round) = @_;
	my $session = $round->{bridge}->session;
	my @tables  = tables($session);

	_run($session, 'BEGIN; SELECT setseed(' . rand() . ')');
	for (0 .. rand 8)
	{
		if (chance($round->{schema_changes}))
		{
			_attempt($round, $session, schema_change(@tables));
			@tables = tables($session);
		}
		else
		{
			_attempt($round, $session, row_change(pick(@tables)));
		}
	}
	_run($session, chance(0.1) ? 'ROLLBACK' : 'COMMIT');
	_run($session, 'VACUUM FULL ' . pick(tables($session))->{name}) if chance(0.03);
	return;
}

sub _finish_prepared
{
	my ($round) = @_;
	_run($round->{bridge}->session, pick(qw(COMMIT COMMIT ROLLBACK)) . q{ PREPARED 'slow'})
	  if delete $round->{prepared};
	return;
}

# A transaction that stays open across others, and across crashes.
sub _toggle_prepared
{
	my ($round) = @_;
	return _finish_prepared($round) if $round->{prepared};
	$round->{prepared} = 1;
	return _run(
		$round->{bridge}->session,
		q{BEGIN; UPDATE slow SET n = n + 1; INSERT INTO slow SELECT count(*), 0 FROM slow;
		  PREPARE TRANSACTION 'slow'});
}

sub _options
{
	return { batch_rows => pick(3, 10, 50, 1000), workers => pick(1, 2, 4, 8) };
}

sub _call
{
	my ($round, $function, @arguments) = @_;
	print "-- $function @{[ map { ref ? %{$_} : $_ // 'NULL' } @arguments ]}\n";
	return $round->{bridge}->call($function, @arguments);
}

sub _fall_behind
{
	my ($round) = @_;
	_call($round, 'stop_stream');
	_transaction($round) for 1 .. 8;
	return _call($round, 'start_stream');
}

sub _resync
{
	my ($round) = @_;
	my $table = pick(undef, 'slow', map { $_->{name} } tables($round->{bridge}->session));
	_finish_prepared($round) if !defined $table;    # a new slot would wait for it
	return _call($round, 'resync', $table);
}

my @DISTURBANCES = (
	\&_fall_behind, \&_resync,
	sub { _call($_[0], 'alter_stream', undef, _options()) },
	sub { inflict($_[0]{bridge}, pick(faults())) });

sub _set_up
{
	my ($round) = @_;
	my $session = $round->{bridge}->session;
	start_names();
	_run($session, 'CREATE SCHEMA sales; CREATE TABLE slow (id int PRIMARY KEY, n int)');
	_run($session, type_definitions());
	_run($session, create_table($_)) for (shuffle(table_kinds()))[ 0 .. 4 ];
	_run($session, 'BEGIN');
	_attempt($round, $session, insert_many($_)) for (tables($session)) x 2;
	_run($session, 'COMMIT');
	return $round->{bridge}->create_stream(options => _options());
}

sub _round
{
	my ($round) = @_;
	_set_up($round);
	for my $phase (1 .. $PHASES)
	{
		for (1 .. $TRANSACTIONS)
		{
			_transaction($round);
			_toggle_prepared($round)      if chance(0.15);
			pick(@DISTURBANCES)->($round) if chance(0.1);
		}
		_finish_prepared($round);
		$round->{bridge}->is_equal("equal after phase $phase") or return 1;
	}
	cmp_ok($round->{rows}, '>', 200, 'the statements changed rows');
	return 1;
}

sub run_rounds
{
	my (%params) = @_;
	my $bridge   = fixture_for_faults();
	my $first    = $ENV{SEED} // 1;
	for my $seed ($first .. $first + ($ENV{ROUNDS} // $params{rounds}) - 1)
	{
		my $round = { bridge => $bridge, schema_changes => $params{schema_changes}, rows => 0 };
		srand $seed;
		subtest "SEED=$seed" => sub {
			eval { _round($round) } or fail($@);
		};
		_finish_prepared($round);
		$bridge->reset;
	}
	return no_other_crash($bridge);
}

1;
