# Ways to log in, the hints when that fails, and where the password must not turn up.
use strict;
use warnings;

use IPC::Run ();
use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Login qw(login_errors);

my @plugins = $ENV{MARIADB_PLUGINS} && !$ENV{MYSQLD} ? "--plugin-dir=$ENV{MARIADB_PLUGINS}" : ();

my $bridge = CdcBridge::Fixture->new(mysql => { options => \@plugins });
my $mysql  = $bridge->mysql;
my $dir    = PostgreSQL::Test::Utils::tempdir();
$bridge->sql('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)');

sub add_account
{
	my ($name, $identified) = @_;
	return $mysql->sql("CREATE USER $name $identified; GRANT ALL ON shop.* TO $name");
}

# MySQL's method sends the password by RSA at the first login, and a hash from then on.
my $method = $mysql->is_mariadb ? 'mysql_native_password' : 'caching_sha2_password';
add_account('app', q{IDENTIFIED BY 's3cret'});
is(login_errors($bridge, $bridge->url(user => 'app')), q{}, "$method: $_ login") for qw(first second);

# Only MariaDB's own library has this method.
if ($mysql->is_mariadb)
{
	$mysql->sql(q{INSTALL SONAME 'auth_ed25519'});
	add_account('curved', q{IDENTIFIED VIA ed25519 USING PASSWORD('s3cret')});
	IPC::Run::run([ $ENV{MYSQL_CONFIG} // 'mysql_config', '--libs' ], '>', \my $library);
	like(
		login_errors($bridge, $bridge->url(user => 'curved')),
		$library =~ /-lmariadb/ ? qr/\A\z/ : qr/Use an account with/,
		'ed25519 works, or is refused with a hint');
}

add_account('no_password', q{});
is(login_errors($bridge, $bridge->url(user => 'no_password', password => q{})), q{}, 'no password');
is(login_errors($bridge, 'mysql://app:s3cret@/shop?socket=' . $mysql->socket_path), q{}, 'a socket');
like(login_errors($bridge, $bridge->url(password => 'wrong')), qr/Access denied.*user and password/s, 'a wrong password');

add_account('filed', q{IDENTIFIED BY 'a #b"c'});
append_to_file("$dir/my.cnf",
	qq{# a comment\r\n[Client]\r\nuser = filed\r\npassword = "a #b\\"c" # another\r\n}
	  . qq{init-command = DROP DATABASE shop\r\n[mysqldump]\r\npassword = wrong\r\n});
my $bare_url = $bridge->url =~ s/bridge:s3cret@//r;
is(login_errors($bridge, "$bare_url?option-file=$dir/my.cnf"), q{}, 'an option file gives the login');
is(login_errors($bridge, $bridge->url . "?option-file=$dir/my.cnf"), q{}, 'the URL wins over it');
is($mysql->sql(q{SHOW DATABASES LIKE 'shop'}), 'shop', 'its other settings are not obeyed');
like(login_errors($bridge, "$bare_url?option-file=$dir/none"), qr/cannot read option file/, 'a missing one is named');

$bridge->create_stream(url => $bridge->url(user => 'app'));
$bridge->is_equal('privileges on the database are enough for a stream');

sub cut_sessions
{
	$mysql->session(RaiseError => 0)->do("KILL $_->[0]")
	  for $mysql->rows(q{SELECT ID FROM information_schema.PROCESSLIST WHERE USER = 'app'});
	return;
}

$mysql->sql('SET GLOBAL read_only = ON');
$bridge->sql('INSERT INTO t VALUES (2)');
$bridge->wait_until(q{SELECT hint ~ 'read_only = OFF' AND state <> 'failed' FROM cdc_bridge.stream_status});
$mysql->sql('SET GLOBAL read_only = OFF');
$bridge->is_equal('a read-only server is waited for');

$mysql->sql('REVOKE INSERT ON shop.* FROM app');
cut_sessions();
$bridge->sql('INSERT INTO t VALUES (3)');
my ($grant) = $bridge->wait_for_failure =~ /(GRANT .*;)/;
is($grant, q{GRANT ALL ON `shop`.* TO 'app'@'%';}, 'a missing privilege fails the stream');
$mysql->sql($grant);
$bridge->call('start_stream');
$bridge->is_equal('its hint is the cure');

$mysql->sql(q{ALTER USER app IDENTIFIED BY 'changed'});
cut_sessions();
$bridge->sql('INSERT INTO t VALUES (4)');
like($bridge->wait_for_failure, qr/Access denied/, 'a changed password fails the stream');
$mysql->sql(q{ALTER USER app IDENTIFIED BY 's3cret'});
$bridge->call('start_stream');
$bridge->is_equal('which goes on once the password is right');

# Typed into the statement, as people do.
my $url = $bridge->url;
my %failing_calls = (
	'a bad URL'       => "create_stream('other', '$url?ssl-mode=on')",
	'a refused login' => "create_stream('other', '" . $bridge->url(user => 'nobody') . "')",
	'a taken name'    => "create_stream('s', '$url')",
	'a bad option'    => qq{create_stream('other', '$url', options => '{"wrokers": 1}')},
	'a bad pattern'   => qq{check_stream('$url', '{a.b.c.d}')},
	'no such stream'  => "alter_stream('none', '$url')");
for my $what (sort keys %failing_calls)
{
	my $logged = -s $bridge->pg->logfile;
	my $error  = $bridge->error("SELECT cdc_bridge.$failing_calls{$what}");
	unlike($error . slurp_file($bridge->pg->logfile, $logged), qr/s3cret/, "no password after $what");
}

my @relations = split /\n/, $bridge->sql(
	q{SELECT oid::regclass FROM pg_class WHERE relnamespace = 'cdc_bridge'::regnamespace
	  AND relkind IN ('r', 'v') AND relname <> 'secrets'});
my $shown = $bridge->sql(join q{}, (map { "TABLE $_;" } @relations, 'pg_stat_activity'), 'SELECT cdc_bridge.metrics()');
IPC::Run::run([ 'pg_dump', $bridge->pg->connstr('src') ], '>', \my $dump);
my $title = slurp_file('/proc/' . $bridge->worker_pid . '/cmdline');
like($_, qr{mysql://app\@127}, 'the URL is shown and dumped') for $shown, $dump;
unlike($shown, qr/s3cret/, 'no password in any view, table or metric');
unlike($dump,  qr/s3cret/, 'no password in a dump');
unlike($title, qr/s3cret/, 'no password in the process title');
unlike(slurp_file($bridge->pg->logfile), qr/s3cret/, 'no password in the log');

done_testing();
