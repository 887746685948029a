# URLs as people type them.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Login qw(login_errors);

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;
my $port   = $mysql->port;
my $server = "127.0.0.1:$port";
my $login  = 'bridge:s3cret@';
my $socket = $mysql->socket_path;
$bridge->sql('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');
my $option_file = PostgreSQL::Test::Utils::tempdir() . '/a@b.cnf';
append_to_file($option_file, "[client]\n");

my %accepted = (
	'mariadb://'          => "mariadb://$login$server/shop",
	'letter case'         => "MySQL://${login}LocalHost:$port/shop?SSL-Mode=Disabled",
	'surrounding spaces'  => " \tmysql://$login$server/shop \r\n",
	'percent-encoding'    => "mysql://br%69dge:s3cr%65t\@$server/sh%6Fp",
	'an IPv6 address'     => "mysql://$login\[::ffff:127.0.0.1]:$port/shop",
	'a trailing slash'    => "mysql://$login$server/shop/",
	'no parameters'       => "mysql://$login$server/shop?",
	'ssl_mode'            => "mysql://$login$server/shop?ssl_mode=preferred&",
	q{libpq's spelling}   => "mysql://$login$server/shop?sslmode=disable",
	'a socket'            => "mysql://${login}localhost/shop?socket=$socket",
	'an @ in a parameter' => "mysql://$login$server/shop?option-file=$option_file");
is(login_errors($bridge, $accepted{$_}), q{}, "accepted: $_") for sort keys %accepted;

$mysql->sql(q{CREATE USER me, 'me@corp' IDENTIFIED BY 'x'; GRANT ALL ON shop.* TO me, 'me@corp'});
is(login_errors($bridge, "mysql://me\@corp:x\@$server/shop"), q{}, 'accepted: an @ in the user');
for my $password ('p@ss', 'a:b/c?d=e#f', '100% sure&+', '@/', '[é] "x"')
{
	$mysql->sql("ALTER USER me IDENTIFIED BY '$password'");
	my $escaped = $password =~ s/(\W)/sprintf '%%%02X', ord $1/ger;
	is(login_errors($bridge, "mysql://me:$_\@$server/shop"), q{}, "accepted: password $_")
	  for $password, $escaped;
}

my $good    = "mysql://$login$server/shop";
my @refused = (
	[ q{},                                        qr/must begin with mysql:/ ],
	[ "postgres://$login$server/shop",            qr/must begin with mysql:/ ],
	[ "mysql://$login$server",                    qr/names no database/ ],
	[ "$good/more",                               qr/more than a database/ ],
	[ "mysql://${login}127.0.0.1:99999/shop",     qr/port is not a number/ ],
	[ "mysql://${login}127.0.0.1:0/shop",         qr/port is not a number/ ],
	[ "mysql://$login\[::1/shop",                 qr/not valid|brackets/ ],
	[ "mysql://${login}localhost,localhost:$port/shop", qr/not valid/ ],
	[ "mysql://bridge:s3cret%00\@$server/shop",   qr/password is not UTF-8/ ],
	[ "$good%FF",                                 qr/database is not UTF-8/ ],
	[ "$good#1",                                  qr/%23/ ],
	[ "$good?ssl=true",                           qr/unknown parameter "ssl".*ssl-mode, ssl-ca/s ],
	[ "$good?password=s3cret",                    qr/unknown parameter "password"/ ],
	[ "$good?s3cret",                             qr/name=value/ ],
	[ "$good?ssl-mode=s3cret",                    qr/VERIFY_IDENTITY/ ],
	[ "$good?ssl-ca=",                            qr/ssl-ca is empty/ ],
	[ "$good?ssl-mode=REQUIRED&sslmode=DISABLED", qr/ssl-mode twice/ ],
	[ "$good?x=y\@$server/shop",                  qr/more than one way/ ],
	[ "mysql://${login}0.0.0.0:$port/shop?socket=$socket", qr/both a socket and another machine/ ],
	[ $good . 'x' x 1_000_000,                    qr/longer than 8192 bytes/ ]);
for my $case (@refused)
{
	my ($url, $expected) = @{$case};
	my $errors = login_errors($bridge, $url);
	like($errors, qr/\A(?!.*s3cret).*$expected/s, 'refused, without the password: ' . substr $url, 0, 90);
}

# A name that needs decoding, converting and quoting, from a database that is not in UTF-8.
$bridge->reset(q{ENCODING 'LATIN1' LOCALE 'C'});
$bridge->sql(q{CREATE TABLE "é`'" (id int PRIMARY KEY, v text); INSERT INTO "é`'" VALUES (1, 'ü''\')});
$bridge->create_stream(url => "mysql://$login$server/café %60x")->sync;
is($mysql->sql(q{SELECT v FROM `café ``x`.`é``'`}), q{ü'\\}, 'names and text arrive from LATIN1');

done_testing();
