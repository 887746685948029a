package CdcBridge::Receiver;

=head1 NAME

CdcBridge::Receiver - a webhook endpoint on loopback that fails as it is told to

=head1 SYNOPSIS

  my $receiver = CdcBridge::Receiver->new(replies => [500, 'hang up', 'silence'], tls => $prefix);

  $receiver->url;            # http://127.0.0.1:PORT/hook/t0ken, or https://localhost:PORT/...
  $receiver->requests;       # ({ path, headers => { lower-case name => value }, body, event }, ...)
  $receiver->wait_for(3);    # the same, once there are that many

Each request uses up one of C<replies>, and later ones get 200. A redirect leads back to the
receiver. C<tls> names a certificate and its key, without the endings F<.pem> and F<.key>.

=cut

use strict;
use warnings;

use Carp qw(croak);
use Cpanel::JSON::XS;
use File::Temp ();
use IO::Socket::INET;
use IO::Socket::SSL;
use PostgreSQL::Test::Utils qw(append_to_file slurp_file);

use CdcBridge::Child;
use CdcBridge::Poll qw(poll_until);

my $JSON = Cpanel::JSON::XS->new->ascii;

sub new
{
	my ($class, %params) = @_;
	my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 16) or croak "listen: $!";
	my $self = bless { replies => [], %params, port => $listener->sockport, log => File::Temp->new },
	  $class;

	$self->{child} = CdcBridge::Child->new(sub { while (my $client = $listener->accept) { $self->_serve($client) } });
	return $self;
}

sub _serve
{
	my ($self, $client) = @_;
	my %request;

	return
	  if $self->{tls} && !IO::Socket::SSL->start_SSL(
		$client,
		SSL_server    => 1,
		SSL_cert_file => "$self->{tls}.pem",
		SSL_key_file  => "$self->{tls}.key");
	($request{path}) = (<$client> // return) =~ /^\w+ (\S+)/;
	while ((<$client> // q{}) =~ /^([\w-]+): (.*?)\r\n/) { $request{headers}{ lc $1 } = $2 }
	read $client, $request{body}, $request{headers}{'content-length'} // 0;
	append_to_file($self->{log}->filename, $JSON->encode(\%request) . "\n");

	my $reply = shift @{ $self->{replies} } // 200;
	push @{ $self->{kept_open} }, $client if $reply eq 'silence';
	print {$client} "HTTP/1.1 $reply Reply\r\nLocation: /elsewhere\r\nConnection: close\r\n",
	  "Content-Length: 2\r\n\r\nok"
	  if $reply =~ /^\d/;
	return;
}

sub url
{
	my ($self) = @_;
	return ($self->{tls} ? 'https://localhost' : 'http://127.0.0.1') . ":$self->{port}/hook/t0ken";
}

sub requests
{
	my ($self) = @_;
	my @requests = map { $JSON->decode($_) } slurp_file($self->{log}->filename) =~ /(.+)\n/g;
	$_->{event} = decode_json($_->{body}) for @requests;
	return @requests;
}

sub wait_for
{
	my ($self, $count) = @_;
	poll_until("$count requests arrive", sub { $self->requests >= $count });
	return $self->requests;
}

1;
