# What check_stream says of a stream from MySQL, and the least that an account needs.
use strict;
use warnings;

use Test::More;

use CdcBridge::FromMySQL;

my $bridge = CdcBridge::FromMySQL->new;
my $mysql  = $bridge->mysql;

sub findings
{
	my (%given) = @_;
	return $bridge->value(
		q{SELECT coalesce(string_agg(concat_ws(' ', severity, message, hint), E'\n'), '')
		  FROM cdc_bridge.check_stream($1, $2, direction => 'from_mysql', options => $3, publication => $4)},
		$given{url} // $bridge->url, $given{tables} // ['*'], $given{options} // '{}', $given{publication});
}

$mysql->sql('CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1)');
is(findings(), q{}, 'nothing is wrong with a plain table');

my %wrong = (binlog_format => 'MIXED', binlog_row_image => 'MINIMAL', binlog_row_metadata => 'MINIMAL');
$mysql->sql("SET GLOBAL $_ = '$wrong{$_}'") for keys %wrong;
like(findings(), qr/^error MySQL's $_ is $wrong{$_}.* SET \w+ $_ = /m, "$_ is named") for sort keys %wrong;
$mysql->sql(q{SET GLOBAL binlog_format = 'ROW', GLOBAL binlog_row_image = 'FULL', GLOBAL binlog_row_metadata = 'FULL'});

like(findings(tables => ['nope']),       qr/error .* has no table nope/,    'a table that is not there');
like(findings(publication => 'p'),       qr/error .* takes no publication/, 'a publication');
like(findings(url => $bridge->url(database => 'nope')), qr/^error .*nope/, 'a database that is not there');
like(findings(options => '{"target_schema": "pg_x"}'),    qr/error "pg_x" cannot be/,       'a reserved schema');
like(findings(options => '{"max_retained_wal": "1GB"}'),  qr/only for direction "to_mysql"/, 'an option of the other direction');
like(findings(options => '{"exclude_columns": "t.id"}'),  qr/tells the rows of table t apart/, 'a withheld key');
like(findings(options => '{"copy": false}'),              qr/shop.t does not exist/,         'no copy and no target');

my $long = 'x' x 64;
$mysql->sql("CREATE TABLE $long ($long int, xmin int) ENGINE = MyISAM");
my $found = findings();
like($found, qr/error .* cut the name of table $long .*add_table/,   'a long table name');
like($found, qr/error .* cut the name of column .*set_column/,       'a long column name');
like($found, qr/error .*xmin has the name of .* system columns/,     'a system column');
like($found, qr/warning table $long has no key/,                     'no key');
like($found, qr/warning table $long has no snapshots/,               'no transactions');

$bridge->create_stream(start => 'false');
$bridge->call('add_table', $long, 'short');
$bridge->call('set_column', $long, $long,  'x');
$bridge->call('set_column', $long, 'XMIN', 'x_min', 'int8');
is($bridge->sql("SELECT target_name, target_type FROM cdc_bridge.column_map WHERE table_name = '$long'"),
	"x|integer\nx_min|bigint", 'a draft shows its mapping');
$bridge->call('start_stream');
$mysql->sql("INSERT INTO $long VALUES (1, 2)");
is($bridge->sync->sql('TABLE shop.short'), '1|2', 'mapped names are streamed');
$bridge->call('drop_stream');

like(findings(tables => ['t']), qr/error target table shop.t already holds rows/, 'rows at the target');
$bridge->sql('DROP SCHEMA shop CASCADE; CREATE SCHEMA shop; CREATE TABLE shop.t (id real)');
$found = findings(tables => ['t']);
like($found, qr/has no column v ALTER TABLE shop.t ADD v integer/, 'a missing column');
like($found, qr/type real does not hold all values of column t.id/, 'a type that would round');
$bridge->sql('CREATE DOMAIN shop.rough AS real; ALTER TABLE shop.t ALTER id TYPE shop.rough');
like(findings(tables => ['t']), qr/type shop.rough does not hold all values/, 'and a domain over one');

$bridge->reset;
$mysql->sql(
	q{CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1), (2);
	  CREATE TABLE c (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES p (id) ON DELETE CASCADE);
	  INSERT INTO c VALUES (1), (2);
	  CREATE USER reader@'%' IDENTIFIED BY 's3cret'; GRANT SELECT ON shop.* TO reader@'%'});
my $url = $bridge->url(user => 'reader');
$found = findings(url => $url);
like($found, qr/GRANT REPLICATION $_ ON \*\.\* TO 'reader'\@'%';/, "the privilege REPLICATION $_") for qw(CLIENT SLAVE);
$mysql->sql($_) for $found =~ /(GRANT [^;]*)/g;
$bridge->create_stream(url => $url, options => { heartbeat_interval => 0 })->sync;
$mysql->sql('DELETE FROM p WHERE id = 1');
$bridge->is_equal('without heartbeats, an account that only reads is enough');

$bridge->call('alter_stream', undef, { heartbeat_interval => '50ms' });
ok($bridge->wait_until(q{SELECT true FROM cdc_bridge.events WHERE kind = 'heartbeat_failed'}), 'with them, it is told');
$mysql->sql('DELETE FROM p');
$bridge->is_equal('and the stream goes on');

$bridge->call('alter_stream', $bridge->url);
$mysql->sql('CREATE TABLE part (id int PRIMARY KEY) ENGINE = MyISAM; INSERT INTO part VALUES (1), (2)');
$bridge->sync;
$mysql->sql('FLUSH TABLES');
truncate $mysql->data_dir . '/shop/part.MYD', 7;
$mysql->sql('REPAIR TABLE part');
is($bridge->sync->sql('TABLE shop.part'), 1, 'a row that REPAIR TABLE drops goes here too');

$mysql->sql('CREATE TABLE merged (id int PRIMARY KEY) ENGINE = MERGE UNION = (part)');
like($bridge->wait_for_failure, qr/merged has engine MRG_MyISAM/i, 'a table without rows of its own is refused');

done_testing();
