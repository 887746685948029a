# Random transactions, cascades and DDL in MySQL, with faults, end equal.  SEED= and ROUNDS= run other and more.
use strict;
use warnings;

use Test::More;

use CdcBridge::Faults qw(faults inflict no_other_crash);
use CdcBridge::FromMySQL;
use CdcBridge::Random::FromMySQL qw(create_tables row_change schema_change);
use CdcBridge::Random::Values    qw(chance pick);

my $bridge = CdcBridge::FromMySQL->new(options => ['--max-binlog-size=16384']);
my $changed;

# MySQL refuses many of them, for a duplicate key or a missing parent.
sub attempt
{
	my ($session, $sql) = @_;
	print "$sql;\n";
	utf8::decode($sql);
	$changed += $session->do($sql) // 0;
	return;
}

sub transaction
{
	my $session = $bridge->mysql->session(RaiseError => 0);
	return attempt($session, schema_change($session)) if chance(0.15);
	attempt($session, 'SET foreign_key_checks = 0') if chance(0.05);
	attempt($session, 'BEGIN');
	attempt($session, row_change($session)) for 0 .. rand 8;
	return attempt($session, chance(0.1) ? 'ROLLBACK' : 'COMMIT');
}

sub options
{
	return { batch_rows => pick(2, 5, 50, 1000), workers => pick(1, 2, 4) };
}

sub fall_behind
{
	$bridge->call('stop_stream');
	transaction() for 1 .. 20;
	return $bridge->call('start_stream');
}

my @DISTURBANCES = (
	\&fall_behind, \&fall_behind,
	sub { $bridge->call('resync') },
	sub { $bridge->call('alter_stream', undef, options()) },
	sub { inflict($bridge, pick(faults())) });

sub round
{
	$changed = 0;
	$bridge->mysql->sql(create_tables());
	transaction() for 1 .. 20;
	$bridge->create_stream(options => options());
	for my $phase (1 .. 3)
	{
		for (1 .. 30)
		{
			transaction();
			pick(@DISTURBANCES)->() if chance(0.05);
		}
		$bridge->is_equal("equal after phase $phase") or return 1;
	}
	is($bridge->sql(q{SELECT detail FROM cdc_bridge.events WHERE kind = 'diverged'}), q{}, 'no row was missing or in the way');
	return cmp_ok($changed, '>', 200, 'the statements changed rows');
}

my $first = $ENV{SEED} // 1;
for my $seed ($first .. $first + ($ENV{ROUNDS} // 2) - 1)
{
	srand $seed;
	subtest "SEED=$seed" => sub {
		eval { round() } or fail($@);
	};
	$bridge->reset;
}

no_other_crash($bridge);
done_testing();
