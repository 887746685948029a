# Each ssl-mode against a server with real certificates, and against one without TLS.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Certificate qw(make_certificate);
use CdcBridge::Fixture;
use CdcBridge::Login qw(login_errors);

my $dir = PostgreSQL::Test::Utils::tempdir_short();

make_certificate($dir, $_) for qw(authority stranger);
make_certificate($dir, 'server', 'authority', 'subjectAltName=DNS:localhost');
make_certificate($dir, 'client', 'authority');

my $bridge = CdcBridge::Fixture->new(
	mysql => {
		options =>
		  [ "--ssl-ca=$dir/authority.pem", "--ssl-cert=$dir/server.pem", "--ssl-key=$dir/server.key" ]
	});
my $mysql = $bridge->mysql;
$bridge->sql('CREATE TABLE t (id int PRIMARY KEY, v text); INSERT INTO t VALUES (1, NULL)');
$mysql->sql(
	q{CREATE USER encrypted IDENTIFIED BY 's3cret' REQUIRE SSL; GRANT ALL ON *.* TO encrypted;
	  CREATE USER certified IDENTIFIED BY 's3cret' REQUIRE X509; GRANT ALL ON *.* TO certified});

# The account "encrypted" gets in only over TLS.  The certificate names localhost and no address.
sub url
{
	my ($host, $parameters, $user) = @_;
	return $bridge->url(user => $user // 'encrypted') =~ s/127[.]0[.]0[.]1/$host/r . "?$parameters";
}

sub errors
{
	my (@parts) = @_;
	return login_errors($bridge, url(@parts));
}

my $trusted   = "ssl-ca=$dir/authority.pem";
my $untrusted = "ssl-ca=$dir/stranger.pem";
my $refused   = qr/(?:SSL|TLS).*ssl-ca/s;

like(errors('127.0.0.1', q{}), qr/Access denied.*ssl-mode/s, 'loopback defaults to no TLS');
like(errors('localhost', 'ssl-mode=DISABLED'), qr/Access denied/, 'DISABLED does not encrypt');
is(errors('127.0.0.1', 'ssl-mode=PREFERRED'),           q{}, 'PREFERRED encrypts where it can');
is(errors('127.0.0.1', 'ssl-mode=REQUIRED'),            q{}, 'REQUIRED encrypts');
is(errors('127.0.0.1', "ssl-mode=VERIFY_CA&$trusted"),  q{}, 'VERIFY_CA ignores the host name');
is(errors('localhost', "ssl-mode=VERIFY_IDENTITY&$trusted"), q{}, 'VERIFY_IDENTITY takes its host');

# This address leads to the same server, but is no loopback address.
like(errors('0.0.0.0', "ssl-mode=VERIFY_IDENTITY&$trusted"),
	qr/ssl-mode=VERIFY_CA/, 'VERIFY_IDENTITY refuses another host name');
like(errors('0.0.0.0', $trusted), qr/ssl-mode=VERIFY_CA/, 'other hosts default to VERIFY_IDENTITY');

for my $mode (qw(VERIFY_CA VERIFY_IDENTITY))
{
	like(errors('localhost', "ssl-mode=$mode&$untrusted"), $refused, "$mode refuses a stranger");
	like(errors('localhost', "ssl-mode=$mode"), $refused, "$mode refuses what the system does not trust");
	like(errors('localhost', "ssl-mode=$mode&ssl-ca=$dir/none"), $refused, "$mode needs its file");
}

my $certificate = "ssl-cert=$dir/client.pem&ssl-key=$dir/client.key";
like(errors('localhost', 'ssl-mode=REQUIRED', 'certified'), qr/Access denied/, 'X509 needs a certificate');
is(errors('localhost', "ssl-mode=REQUIRED&$certificate", 'certified'), q{}, 'and takes ours');
like(errors('localhost', "ssl-mode=REQUIRED&ssl-cert=$dir/client.pem&ssl-key=$dir/server.key", 'certified'),
	qr/ssl-key/, 'a wrong key is named');

# Tunnels and proxies end on loopback.  The account "bridge" would get in without TLS.
for my $mode (q{}, 'ssl-mode=PREFERRED&', 'ssl-mode=REQUIRED&')
{
	is(errors('127.0.0.1', "$mode$trusted"), q{}, "?${mode}ssl-ca encrypts");
	like(errors('127.0.0.1', "$mode$untrusted", 'bridge'), $refused, "?${mode}ssl-ca refuses a stranger");
}
is(errors('127.0.0.1', $certificate, 'certified'), q{}, 'a client certificate is shown on loopback');
like(
	errors('127.0.0.1', "ssl-mode=DISABLED&$trusted", 'bridge'),
	qr/names a file for TLS, but/,
	'DISABLED with ssl-ca is refused');

my $files = 0;

sub option_file
{
	my ($lines) = @_;
	my $path = "$dir/" . ++$files . '.cnf';
	append_to_file($path, "[client]\n$lines\n");
	return "option-file=$path";
}

is(errors('127.0.0.1', option_file($_)), q{}, "an option file encrypts with $_")
  for $trusted, 'ssl-mode = required', 'ssl';
like(errors('127.0.0.1', option_file($_), 'bridge'), $refused, "an option file verifies with $_")
  for $untrusted, "loose_$untrusted", 'ssl-mode=VERIFY_CA', 'ssl-verify-server-cert';
like(errors('localhost', "ssl-mode=VERIFY_CA&" . option_file('ssl-mode=DISABLED')),
	$refused, 'an option file does not weaken the URL');
like(errors('127.0.0.1', option_file($_), 'bridge'), qr/cannot obey/, "an option file with $_ is refused")
  for 'ssl-fips-mode=ON', 'ssl-mode=strict';

is(errors('127.0.0.1', option_file("ssl\ntls-version=TLSv1.2\nssl-cipher=ECDHE-ECDSA-AES128-GCM-SHA256")),
	q{}, 'tls-version and ssl-cipher are taken');
like(errors('127.0.0.1', option_file("ssl\ntls-version=TLSv1.1"), 'bridge'), qr/SSL|TLS/, '... and an old version fails');

for my $name (qw(authority stranger))
{
	mkdir "$dir/$name";
	append_to_file("$dir/$name/ca.pem", slurp_file("$dir/$name.pem"));
	system_or_bail(qw(openssl rehash), "$dir/$name");
}
is(errors('127.0.0.1', option_file("ssl-capath=$dir/authority")), q{}, 'ssl-capath names the authorities');
like(errors('127.0.0.1', option_file("ssl-capath=$dir/stranger"), 'bridge'), $refused, '... and is checked');

append_to_file("$dir/issued",  q{});
append_to_file("$dir/ca.conf", "[ca]\ndefault_ca = own\n[own]\ndatabase = $dir/issued\ndefault_md = sha256\n");
my @ca = (qw(openssl ca -config), "$dir/ca.conf", '-cert', "$dir/authority.pem", '-keyfile', "$dir/authority.key");
system_or_bail(@ca, qw(-gencrl -crldays 2 -out), "$dir/none.crl");
system_or_bail(@ca, '-revoke',                   "$dir/server.pem");
system_or_bail(@ca, qw(-gencrl -crldays 2 -out), "$dir/server.crl");
is(errors('localhost', option_file("$trusted\nssl-crl=$dir/none.crl")), q{}, 'ssl-crl lets a good certificate pass');
like(errors('localhost', option_file("$trusted\nssl-crl=$dir/server.crl")), $refused, '... and not a revoked one');

mkdir "$dir/conf.d";
append_to_file("$dir/conf.d/tls.cnf",  "[client]\n$untrusted\n");
append_to_file("$dir/conf.d/tls.old",  "[client]\n$trusted\n");
append_to_file("$dir/conf.d/loop.txt", "!include $dir/conf.d/loop.txt\n");
like(errors('127.0.0.1', option_file($_), 'bridge'), $refused, (split)[0] . ' is followed')
  for "!include $dir/conf.d/tls.cnf", "!includedir $dir/conf.d";
like(errors('127.0.0.1', option_file("!include $dir/conf.d/$_")), qr/cannot read option file/, "including $_ fails")
  for qw(loop.txt missing);
is(errors('127.0.0.1', 'ssl-mode=DISABLED&' . option_file("$untrusted\nssl-fips-mode=ON"), 'bridge'),
	q{}, 'DISABLED in the URL wins over an option file');
like(
	$bridge->error(qq{SELECT cdc_bridge.subscribe('w', webhook => 'http://127.0.0.1:@{[ $mysql->port ]}/', ca_file => '$dir/authority.pem')}),
	qr/ca_file is for a webhook whose URL begins with https/,
	'a webhook without TLS takes no authority');

{
	local $ENV{SSL_CERT_FILE} = "$dir/authority.pem";
	$bridge->pg->restart;
}
is(errors('127.0.0.1', 'ssl-mode=VERIFY_CA'), q{}, q{VERIFY_CA uses the system's store});

$bridge->create_stream(url => url('localhost', 'ssl-mode=VERIFY_IDENTITY'))->sync;
$bridge->sql(q{INSERT INTO t SELECT i, repeat('x', 1000) FROM generate_series(2, 3000) i});
$bridge->is_equal(q{a stream runs over TLS, verified by the system's store});

$mysql->crash->start;
$bridge->sql('DELETE FROM t WHERE id % 2 = 0');
$bridge->is_equal('a broken TLS connection is retried');

$mysql->restart($mysql->is_mariadb ? '--skip-ssl' : '--tls-version=');
like($bridge->wait_for_failure, qr/ssl-mode=DISABLED/, 'a server that lost its TLS fails the stream');
$bridge->call('drop_stream');
$mysql->sql('DROP DATABASE shop; CREATE DATABASE shop');
is(errors('127.0.0.1', 'ssl-mode=PREFERRED', 'bridge'), q{}, 'PREFERRED does without TLS');
like(errors('127.0.0.1', "ssl-mode=PREFERRED&$certificate", 'bridge'),
	qr/Turn on TLS/, 'but not if it has a certificate to show');

done_testing();
