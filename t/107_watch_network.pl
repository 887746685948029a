# What waiting_on says when the server or the network is at fault.
use strict;
use warnings;

use Carp qw(croak);
use IO::Socket::INET;
use Socket qw(SHUT_WR SO_RCVBUF);
use Test::More;
use Time::HiRes qw(sleep);

use CdcBridge::Child;
use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;
$bridge->sql(q{CREATE TABLE t (id int PRIMARY KEY, n int, v text); INSERT INTO t VALUES (1, 0, '')});
$bridge->create_stream->sync;

sub waiting_on
{
	return $bridge->status->{waiting_on} // q{};
}

sub says
{
	my ($expected, $name) = @_;
	my $words;
	eval { poll_until($name, sub { ($words = waiting_on()) =~ $expected }) } or diag $@;
	return like($words, $expected, $name);
}

$mysql->freeze;
$bridge->sql('UPDATE t SET n = n + 1');
says(qr/^network/, 'a frozen server');
$mysql->thaw;
$bridge->is_equal('every change arrives in the end');

# Carries the word "trickle" at 80 kB a second, and loses the word "swallow".
sub relay
{
	my ($from, $to) = @_;
	while (sysread $from, my $bytes, 8192)
	{
		sleep length($bytes) / 80_000 if $bytes =~ /trickle/;
		print {$to} $bytes            if $bytes !~ /swallow/;
	}
	return $to->shutdown(SHUT_WR);
}

sub serve
{
	my ($listener) = @_;
	my @relays;
	while (my $client = $listener->accept)
	{
		my $server = IO::Socket::INET->new('127.0.0.1:' . $mysql->port);
		push @relays, CdcBridge::Child->new(sub { relay($client, $server) }),
		  CdcBridge::Child->new(sub { relay($server, $client) });
	}
	return;
}

my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 16) or croak "listen: $!";
$listener->sockopt(SO_RCVBUF, 16_384);
my $link = CdcBridge::Child->new(sub { serve($listener) });

$bridge->call('alter_stream', $bridge->url(port => $listener->sockport));
$bridge->sync->sql(q{UPDATE t SET v = repeat('trickle', 60000)});
my %said;
poll_until('the large row has arrived', sub { $said{ waiting_on() } = 1; $mysql->sql('SELECT LENGTH(v) FROM t') });
unlike(join("\n", keys %said), qr/not running|no answer/, 'a slow link is not a lost one');

$bridge->sql(q{UPDATE t SET v = 'swallow'});
says(qr/^network: MySQL is not running our statement/, 'a statement that was lost on its way');

done_testing();
