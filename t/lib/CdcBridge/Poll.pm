package CdcBridge::Poll;

=head1 NAME

CdcBridge::Poll - waits for a condition

=head1 SYNOPSIS

  my $pid = poll_until('the worker runs', sub { $bridge->pid_of('worker') });

Returns the probe's first true result. A probe that dies counts as false. Dies, with the probe's
last error, after PG_TEST_TIMEOUT_DEFAULT seconds or as many as a third argument says.

=cut

use strict;
use warnings;

use Carp     qw(croak);
use Exporter qw(import);
use PostgreSQL::Test::Utils ();
use Time::HiRes qw(sleep time);

our @EXPORT_OK = qw(poll_until timeout);

sub timeout
{
	return $PostgreSQL::Test::Utils::timeout_default;    ## no critic (ProhibitPackageVars)
}

sub poll_until
{
	my ($what, $probe, $seconds) = @_;
	my $deadline = time + ($seconds // timeout());
	my $pause    = 0.01;
	my $found;
	until ($found = eval { $probe->() })
	{
		croak "timed out waiting until $what" . ($@ ? ": $@" : q{}) if time > $deadline;
		sleep $pause;
		$pause *= 1.2 if $pause < 0.1;
	}
	return $found;
}

1;
