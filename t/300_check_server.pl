# What check_stream says of the target server and the login.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Schema qw(findings target_tables);

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;
$bridge->sql('CREATE TABLE t (id int PRIMARY KEY)');

is(findings($bridge), q{}, 'a good setup has no findings');
is(findings($bridge, url => $bridge->url(database => 'later')),
	q{}, 'the database may be missing');
is($mysql->sql(q{SHOW DATABASES LIKE 'later'}) . $mysql->sql('SHOW TABLES'),
	q{}, 'checking creates nothing');

my $found = findings($bridge, url => $bridge->url(password => 'wr0ng'), tables => ['tt']);
like($found, qr/^error: .*Access denied/m,        'a wrong password is a finding');
like($found, qr/^error: there is no user table/m, 'and the source is checked all the same');
unlike($found, qr/wr0ng/, 'the password is not shown');

my $all    = 'SELECT, INSERT, UPDATE, DELETE, CREATE, DROP, ALTER, INDEX';
my $humble = $bridge->url(user => 'humble');
$mysql->sql(q{CREATE USER humble@'%' IDENTIFIED BY 's3cret'});
like(findings($bridge, url => $humble), qr/GRANT \Q$all\E ON `shop`/, 'all privileges are named');

for my $privilege (split /, /, $all)
{
	$mysql->sql("GRANT $all ON shop.* TO humble\@'%'; REVOKE $privilege ON shop.* FROM humble\@'%'");
	like(findings($bridge, url => $humble), qr/GRANT $privilege ON/, "just $privilege is missed");
}
$mysql->sql(findings($bridge, url => $humble) =~ /(GRANT .*);/);
is(findings($bridge, url => $humble), q{}, 'the hint mends it');
like(
	findings($bridge, url => $bridge->url(user => 'humble', database => 'later')),
	qr/GRANT \Q$all\E ON `later`/,
	'a missing database needs privileges too');

my $default_role = $mysql->is_mariadb ? 'FOR' : 'TO';
$mysql->sql(
	"CREATE USER actor\@'%' IDENTIFIED BY 's3cret'; CREATE ROLE writer;
	 GRANT $all ON `la%`.* TO writer; GRANT writer TO actor\@'%';
	 SET DEFAULT ROLE writer $default_role actor\@'%'");
is(findings($bridge, url => $bridge->url(user => 'actor', database => 'later')),
	q{}, 'privileges count through a role and a wildcard');

$mysql->sql('SET GLOBAL read_only = ON');
like(findings($bridge, url => $humble), qr/^error: the target is read-only/, 'read_only');
$mysql->sql(q{SET GLOBAL read_only = OFF, GLOBAL binlog_format = 'STATEMENT'});
like(findings($bridge), qr/^error: .*binlog_format = STATEMENT/, 'binlog_format');

my $setting = $mysql->is_mariadb ? 'innodb_force_primary_key' : 'sql_require_primary_key';
$mysql->sql("SET GLOBAL binlog_format = 'ROW', GLOBAL $setting = ON");
is(findings($bridge), q{}, "$setting is no obstacle to tables with keys");
$bridge->sql('CREATE TABLE log (line text); ALTER TABLE log REPLICA IDENTITY FULL');
like(findings($bridge), qr/^error: table public.log has no key.*$setting/, 'but to others');
$mysql->sql("SET GLOBAL $setting = OFF");

$mysql->freeze;
like(findings($bridge), qr/^error: .*MySQL/, 'a frozen server is a finding, not a hang');
$mysql->thaw;

$bridge->sql(q{INSERT INTO t VALUES (1); INSERT INTO log VALUES ('a')});
$bridge->create_stream(url => $humble)->sync;
$bridge->sql('CREATE INDEX ON log (line); ALTER TABLE t ALTER id TYPE bigint USING id + 1');
$bridge->is_equal('the privileges that are asked for are enough to stream');
is(target_tables($bridge), 'log t', 'and to make the tables');

done_testing;
