package CdcBridge::Proxy;

=head1 NAME

CdcBridge::Proxy - a network between the bridge and MySQL that fails on request

=head1 SYNOPSIS

  my $proxy = CdcBridge::Proxy->new($mysql->port);
  $bridge->create_stream(url => $bridge->url(port => $proxy->port));
  $proxy->strike('blackhole', 'after COMMIT');    # returns when it has happened
  $proxy->move_to($other->port);                  # later connections reach that server

What happens to a connection:

  drop       both ends see it close
  orphan     the client sees it close; the server hears nothing
  blackhole  neither end hears anything; the server's end times out in the end, the client's never

And to which:

  everywhere, somewhere         to all, or to one of them
  before COMMIT, after COMMIT   to the next that sends one, which is lost, or arrives unanswered
  with a late COMMIT            the same, but it arrives when the client may have reconnected

=cut

use strict;
use warnings;

use Carp qw(croak);
use IO::Select;
use IO::Socket::INET;
use List::Util  qw(shuffle);
use Socket      qw(AF_UNIX IPPROTO_TCP PF_UNSPEC SOCK_STREAM TCP_NODELAY);
use Time::HiRes qw(time);

use CdcBridge::Child;
use CdcBridge::Poll qw(timeout);

my $SERVER_TIMEOUT = 10;

sub new
{
	my ($class, $server_port) = @_;
	my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 64) or croak "listen: $!";
	my ($near, $far) = IO::Socket->socketpair(AF_UNIX, SOCK_STREAM, PF_UNSPEC) or croak "socketpair: $!";
	my $relay = { listener => $listener, orders => $far, server_port => $server_port, links => [] };
	my $child = CdcBridge::Child->new(sub { close $near; _serve($relay) });
	return bless { port => $listener->sockport, orders => $near, child => $child }, $class;
}

sub port { my ($self) = @_; return $self->{port} }

sub strike
{
	my ($self, $harm, $where) = @_;
	$self->{orders}->print("$harm $where\n");
	IO::Select->new($self->{orders})->can_read(timeout()) or croak "no chance to $harm $where";
	return $self->{orders}->getline // croak 'the proxy has ended';
}

sub move_to
{
	my ($self, $port) = @_;
	return $self->strike('move', $port);
}

sub _harm
{
	my ($link, $harm) = @_;
	$link->{broken_at} = time;
	delete $link->{client} if $harm ne 'blackhole';
	delete $link->{server} if $harm eq 'drop';
	return;
}

sub _accept
{
	my ($relay) = @_;
	my $client = $relay->{listener}->accept                              or return;
	my $server = IO::Socket::INET->new("127.0.0.1:$relay->{server_port}") or return;
	$_->setsockopt(IPPROTO_TCP, TCP_NODELAY, 1) for $client, $server;
	push @{ $relay->{links} }, { client => $client, server => $server };
	return;
}

# Returns whether the order has been carried out.
sub _strike_now
{
	my ($relay) = @_;
	my ($harm, $where) = @{ $relay->{order} };
	return $relay->{server_port} = $where if $harm eq 'move';
	my @sound = shuffle grep { !$_->{broken_at} } @{ $relay->{links} };
	return 0 if $where =~ /COMMIT/ || !@sound;
	_harm($_, $harm) for $where eq 'somewhere' ? $sound[0] : @sound;
	return 1;
}

sub _confirm
{
	my ($relay) = @_;
	delete $relay->{order};
	return $relay->{orders}->print("done\n");
}

sub _carry
{
	my ($relay, $link, $from, $to) = @_;
	my $length = sysread $link->{$from}, my $bytes, 1 << 18;
	if ($link->{broken_at})
	{
		delete $link->{$from} if !$length;
		return;
	}
	return _harm($link, 'drop') if !$length;

	my ($harm, $where) = @{ $relay->{order} // [ q{}, q{} ] };
	return $link->{$to}->print($bytes) if $from ne 'client' || $where !~ /COMMIT/ || $bytes !~ /\bCOMMIT\b/;
	$link->{server}->print($bytes)                  if $where =~ /after/;
	@{$link}{qw(late due)} = ($bytes, time + rand 0.3) if $where =~ /late/;
	_harm($link, $harm);
	return _confirm($relay);
}

sub _age
{
	my ($link) = @_;
	return if !$link->{server} || !$link->{broken_at};
	$link->{server}->print(delete $link->{late}) if $link->{late} && time > $link->{due};
	delete $link->{server}                       if time > $link->{broken_at} + $SERVER_TIMEOUT;
	return;
}

sub _serve
{
	my ($relay) = @_;
	while (1)
	{
		my @links   = @{ $relay->{links} };
		my @sockets = (@{$relay}{qw(listener orders)}, grep { defined } map { ($_->{client}, $_->{server}) } @links);
		my %ready   = map { $_ => 1 } IO::Select->new(@sockets)->can_read(0.05);

		if ($ready{ $relay->{orders} })
		{
			my $order = $relay->{orders}->getline // last;
			$relay->{order} = [ $order =~ /^(\w+) (.*)/ ];
		}
		_confirm($relay) if $relay->{order} && _strike_now($relay);
		for my $link (@links)
		{
			_carry($relay, $link, qw(client server)) if $ready{ $link->{client} // q{} };
			_carry($relay, $link, qw(server client)) if $ready{ $link->{server} // q{} };
			_age($link);
		}
		$relay->{links} = [ grep { $_->{client} || $_->{server} } @links ];
		_accept($relay) if $ready{ $relay->{listener} };
	}
	return;
}

1;
