# What a server that is not the one we meant can get from us: no file, no password, no crash.
use strict;
use warnings;

use Carp qw(croak);
use IO::Socket::INET;
use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Child;
use CdcBridge::Fixture;
use CdcBridge::Login qw(login_errors);
use CdcBridge::Poll  qw(poll_until);

my $bridge = CdcBridge::Fixture->new(mysql => 0);
$bridge->sql('CREATE TABLE t (id int PRIMARY KEY)');

my $dir = PostgreSQL::Test::Utils::tempdir();
append_to_file("$dir/private", 'private contents');

# Protocol 4.1 with long passwords and login methods; no TLS.
my $CAPABILITIES = 0x1 | 0x8 | 0x80 | 0x200 | 0x8000 | 0x8_0000;
my $SCRAMBLE     = 'x' x 20;
my $GREETING     = pack 'C Z* V a8 x v C v v C x10 Z* Z*', 10, '8.4.0', 1, $SCRAMBLE,
  $CAPABILITIES & 0xffff, 45, 2, $CAPABILITIES >> 16, 21, 'x' x 12, 'caching_sha2_password';
my $OK = pack 'C3 v2', 0, 0, 0, 2, 0;

sub listener
{
	my $listener = IO::Socket::INET->new(LocalAddr => '127.0.0.1', Listen => 5) or croak "listen: $!";
	return ($listener, 'mysql://bridge:s3cret@127.0.0.1:' . $listener->sockport . '/shop');
}

# Greets, answers each packet with the next packet or list of packets, and notes all that it hears.
sub converse
{
	my ($peer, @replies) = @_;
	my $sequence = 0;
	for my $reply ($GREETING, @replies)
	{
		syswrite $peer, pack('V', length() | $sequence++ << 24) . $_ for ref $reply ? @{$reply} : $reply;
		read $peer, my $header, 4 or last;
		read $peer, my $packet, unpack('V', $header) & 0xff_ffff;
		append_to_file("$dir/heard", $header . $packet);
		$sequence = 1 + ord substr $header, 3;
	}
	return;
}

# Returns the errors of a login, and what the server heard.
sub meet_server
{
	my ($parameters, @replies) = @_;
	my ($listener,   $url)     = listener();
	unlink "$dir/heard";
	append_to_file("$dir/heard", q{});

	my $server = CdcBridge::Child->new(sub { while (my $peer = $listener->accept) { converse($peer, @replies) } });
	my $errors = login_errors($bridge, "$url?$parameters");

	# It serves one connection at a time, so by this greeting it has noted all that came before.
	IO::Socket::INET->new('127.0.0.1:' . $listener->sockport)->getc;
	undef $server;
	return ($errors, slurp_file("$dir/heard"));
}

for my $mode (qw(REQUIRED VERIFY_CA VERIFY_IDENTITY))
{
	my ($errors, $heard) = meet_server("ssl-mode=$mode", $OK);
	like($errors, qr/SSL is required.*ssl-mode=DISABLED/s, "$mode refuses a server without TLS");
	is($heard, q{}, "$mode sends it nothing");
}

my %asks_for_password = (
	'full authentication' => "\x01\x04",
	map { $_ => "\xfe$_\0\x04Password:\0" } qw(mysql_clear_password dialog));
for my $mode (qw(DISABLED PREFERRED))
{
	for my $method (sort keys %asks_for_password)
	{
		my ($errors, $heard) = meet_server("ssl-mode=$mode", $asks_for_password{$method});
		ok($errors && $heard =~ /bridge/, "$mode, $method: the login is tried and fails");
		unlike($heard, qr/s3cret/, "$mode, $method: the password is not given away");
	}
}

append_to_file("$dir/my.cnf",
	"[client]\nlocal-infile=1\nenable-cleartext-plugin\nload-data-local-dir=$dir\n");
for my $parameters (q{}, "option-file=$dir/my.cnf")
{
	my ($errors, $heard) = meet_server($parameters, [ "\x01\x03", $OK ], "\xfb$dir/private");
	like($heard, qr/SELECT VERSION/, "?$parameters: the server gets as far as asking for a file");
	unlike($heard, qr/private contents/, "?$parameters: and does not get it");
}

# A server that never speaks leaves a thread behind, which must not hold up or crash its process.
my ($listener, $url) = listener();
my $session = $bridge->session;
$session->do(q{SET statement_timeout = '300ms'});
my $answered = eval { $session->do('SELECT cdc_bridge.check_stream($1)', undef, "$url?ssl-mode=REQUIRED") };
like($answered ? q{} : $@, qr/statement timeout/, 'connecting can be cancelled');

my $pid = $session->{pg_pid};
$session->disconnect;
poll_until('the backend has ended', sub { !kill 0, $pid });
is($bridge->value('SELECT 1'), 1, 'the backend ends while its thread still waits');
unlike(slurp_file($bridge->pg->logfile), qr/terminating any other/, 'and nothing has crashed');

done_testing();
