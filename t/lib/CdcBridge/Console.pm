package CdcBridge::Console;

=head1 NAME

CdcBridge::Console - the terminal, for programs that use the test modules and are no tests

=head1 SYNOPSIS

  show('%d rows', $rows);    # a line, formatted as by printf

PostgreSQL's test modules send all output to a log file. Loading this module keeps a way to the
terminal, shows a fatal error there, and lets Ctrl-C stop the servers.

=cut

use strict;
use warnings;

use Carp     qw(croak);
use Exporter qw(import);
use sigtrap handler => sub { exit 1 }, qw(INT TERM HUP);

our @EXPORT_OK = qw(show);

open my $terminal, '>&', \*STDOUT or croak "standard output: $!";    ## no critic (RequireBriefOpen)
$terminal->autoflush;

## no critic (RequireLocalizedPunctuationVars)
$SIG{__DIE__} = sub { print {$terminal} @_, "The logs are in tmp_check/log.\n" if !($^S // 1) };

sub show
{
	my ($format, @values) = @_;
	printf {$terminal} "$format\n", @values;
	return;
}

1;
