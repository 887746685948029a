package Bench::Proxy;

=head1 NAME

Bench::Proxy - a port on loopback that leads to another, a given round trip away

=head1 SYNOPSIS

  my $proxy = Bench::Proxy->new($mysql->port, 0.010);
  $mysql->url(port => $proxy->port);

It adds delay and limits no bandwidth. It accepts connections for as long as the object lives.

=cut

use strict;
use warnings;

use Carp qw(croak);
use IO::Select;
use IO::Socket::INET;
use List::Util  qw(max);
use POSIX       qw(_exit);
use Socket      qw(IPPROTO_TCP SHUT_WR TCP_NODELAY);
use Time::HiRes qw(time);

sub _in_child
{
	my ($work) = @_;
	my $pid = fork // croak "fork: $!";
	return $pid if $pid;
	local @SIG{qw(INT TERM HUP CHLD)} = (('DEFAULT') x 3, 'IGNORE');
	return _exit(eval { $work->(); 1 } ? 0 : 1);
}

# One direction of one connection.  An empty piece stands for the end.
sub _relay
{
	my ($from, $to, $delay) = @_;
	my $readable = IO::Select->new($from);
	my @queue;
	$to->setsockopt(IPPROTO_TCP, TCP_NODELAY, 1);
	while (!@queue || length $queue[0]{bytes})
	{
		if ($readable->can_read(@queue ? max(0, $queue[0]{due} - time) : undef))
		{
			sysread $from, my $bytes, 1 << 20 or $readable->remove($from);
			push @queue, { due => time + $delay, bytes => $bytes };
		}
		print {$to} shift(@queue)->{bytes} while @queue && length $queue[0]{bytes} && $queue[0]{due} <= time;
	}
	return $to->shutdown(SHUT_WR);
}

sub _serve
{
	my ($listener, $port, $delay) = @_;
	while (my $client = $listener->accept)
	{
		my $server = IO::Socket::INET->new("127.0.0.1:$port") or next;
		_in_child(sub { _relay($client, $server, $delay) });
		_in_child(sub { _relay($server, $client, $delay) });
	}
	return;
}

sub new
{
	my ($class, $port, $round_trip) = @_;
	my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 64) or croak "listen: $!";
	my $pid      = _in_child(sub { _serve($listener, $port, $round_trip / 2) });
	return bless { pid => $pid, port => $listener->sockport }, $class;
}

sub port { my ($self) = @_; return $self->{port} }

sub DESTROY
{
	my ($self) = @_;
	local $? = 0;
	kill 'KILL', $self->{pid};
	return waitpid $self->{pid}, 0;
}

1;
