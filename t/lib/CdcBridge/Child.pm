package CdcBridge::Child;

=head1 NAME

CdcBridge::Child - runs a piece of a test in a process of its own

=head1 SYNOPSIS

  my $child = CdcBridge::Child->new(sub { ... });
  undef $child;    # kills it

=cut

use strict;
use warnings;

use Carp  qw(carp croak);
use POSIX qw(_exit);

sub new
{
	my ($class, $work) = @_;
	my $seed = rand 2**31;
	my $pid  = fork // croak "fork: $!";
	return bless { pid => $pid, parent => $$ }, $class if $pid;

	# The parent's handlers and END blocks would stop its servers.
	local @SIG{qw(INT TERM PIPE)} = qw(DEFAULT DEFAULT IGNORE);
	srand $seed;
	eval { $work->(); 1 } or carp $@;
	return _exit(0);
}

sub DESTROY
{
	my ($self) = @_;
	return if $self->{parent} != $$;
	local $? = 0;
	kill 'KILL', $self->{pid};
	waitpid $self->{pid}, 0;
	return;
}

1;
