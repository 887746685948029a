# Streams that the previous release made go on after ALTER EXTENSION UPDATE, with no new copy, and the
# catalog is that of a fresh installation.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::FromMySQL;
use CdcBridge::Receiver;
use CdcBridge::Release qw(catalog_of install_current install_previous);

my $prefix = install_previous();
my $out    = CdcBridge::Fixture->new(install_path => $prefix, mysql => { options => ['--binlog-row-metadata=FULL'] });
my $mysql  = $out->mysql;
my $hook   = CdcBridge::Receiver->new;
$mysql->sql('CREATE DATABASE legacy; CREATE DATABASE paused; CREATE DATABASE half');
my $in     = bless $out->with(stream => 'in', mysql_database => 'legacy'), 'CdcBridge::FromMySQL';
my $paused = $out->with(stream => 'paused', mysql_database => 'paused');
my $half   = $out->with(stream => 'half',   mysql_database => 'half');
my $xa     = $in->mysql->session;
is($out->value(q{SELECT extversion FROM pg_extension WHERE extname = 'cdc_bridge'}), '0.1.0', 'the previous release runs');

sub copies
{
	return $out->sql(q{SELECT stream, count(*) FROM cdc_bridge.events WHERE kind = 'copy_started' GROUP BY 1 ORDER BY 1});
}

$out->sql(
	q{CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (a int, b text);
	  CREATE TABLE people (id int PRIMARY KEY, ssn text, m mood, p pair, ms mood[], total numeric, r regclass);
	  CREATE INDEX ON people (m);
	  CREATE TABLE parts (id int PRIMARY KEY, ssn text) PARTITION BY RANGE (id);
	  CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (100);
	  CREATE TABLE high PARTITION OF parts DEFAULT;
	  CREATE TABLE log (line text); ALTER TABLE log REPLICA IDENTITY FULL;
	  CREATE TABLE payroll (id int PRIMARY KEY, iban text); CREATE TABLE gone (id int PRIMARY KEY, pin text);
	  CREATE TABLE big (id int PRIMARY KEY, v text); INSERT INTO big SELECT g, g FROM generate_series(1, 3000) g;
	  CREATE PUBLICATION odd FOR TABLE people (id, m) WHERE (id % 2 = 1);
	  INSERT INTO people VALUES (1, 'SSN-1', 'sad', (1, 'x'), '{glad}', 1.5, 'pg_class'), (2, 'SSN-2', 'glad', NULL, NULL, 2, NULL);
	  INSERT INTO parts VALUES (1, 'a'), (101, 'b'); INSERT INTO log VALUES ('x'), ('x');
	  INSERT INTO payroll VALUES (1, 'IBAN-1')});
$in->mysql->sql(
	q{CREATE TABLE customer (id int PRIMARY KEY, name varchar(20), pin text, KEY (name));
	  CREATE TABLE orders (id int PRIMARY KEY, customer int, paid tinyint(1),
	                       FOREIGN KEY (customer) REFERENCES customer (id) ON DELETE CASCADE);
	  CREATE TABLE vault (id int PRIMARY KEY, code text);
	  INSERT INTO customer VALUES (1, 'Ann', 'PIN-1'), (2, 'Bob', 'PIN-2'); INSERT INTO orders VALUES (1, 1, 1), (2, 2, 0)});

$out->sql(
	q{SELECT cdc_bridge.subscribe('pulled', '{copy_finished, schema_changed}', 's');
	  SELECT cdc_bridge.subscribe('hook', '{schema_changed}', 'in', secret => 'k3y', webhook => '} . $hook->url . q{');
	  CREATE ROLE deployer; GRANT EXECUTE ON FUNCTION cdc_bridge.start_stream TO deployer;
	  REVOKE SELECT ON cdc_bridge.events FROM pg_monitor;
	  CREATE ROLE backup; GRANT SELECT ON cdc_bridge.streams, cdc_bridge.table_rules, cdc_bridge.column_rules,
	    cdc_bridge.binlog_table_rules, cdc_bridge.binlog_column_rules TO backup;
	  CREATE VIEW board AS SELECT name, state, lag FROM cdc_bridge.stream_status});
$out->create_stream(tables => ['public.*'], exclude => [qw(payroll big)], start => 'false', options => { exclude_columns => 'people.ssn' });
$out->sql(
	q{SELECT cdc_bridge.add_table('s', 'log', target => 'journal');
	  SELECT cdc_bridge.set_column('s', 'people', 'total', target_name => 'sum', target_type => 'DECIMAL(8,2)');
	  SELECT cdc_bridge.start_stream('s')});
$paused->create_stream(publication => 'odd');
$in->create_stream(start => 'false', options => { exclude_columns => 'customer.pin' });
$out->sql(
	q{SELECT cdc_bridge.set_column('in', 'orders', 'paid', target_type => 'boolean');
	  SELECT cdc_bridge.start_stream('in')});
$half->create_stream(tables => ['big'], options => { batch_rows => 100, copy_rate_limit => '1kB' });
$out->create_stream(name => 'draft', tables => ['big'], start => 'false');
$_->sync for $out, $paused, $in;
$out->sql(
	q{SELECT cdc_bridge.remove_table('s', 'gone'); SELECT cdc_bridge.remove_table('in', 'vault');
	  ALTER TABLE people RENAME ssn TO tax_id; SELECT cdc_bridge.create_syncpoint('s')});
$xa->do(q{XA START 'x'; INSERT INTO orders VALUES (3, 1, 1); XA END 'x'; XA PREPARE 'x'});
$_->sync for $out, $paused, $in;
$out->wait_until(q{SELECT rows_copied > 0 FROM cdc_bridge.table_status WHERE stream = 'half'});
$_->call('stop_stream') for $paused, $half;

# With MySQL away, the running streams are left with a backlog.  A fresh copy would remove row -1.
$mysql->sql('INSERT INTO people (id) VALUES (-1); INSERT INTO paused.people (id) VALUES (-1); INSERT INTO half.big (id) VALUES (-1)');
$out->sql('INSERT INTO legacy.customer (id) VALUES (-1)');
$out->sql('ANALYZE');
my $copies = copies();
$xa->disconnect;
$mysql->stop;
$out->sql(
	q{INSERT INTO people (id, tax_id, m) VALUES (3, 'SSN-3', 'sad'); DELETE FROM parts WHERE id = 101;
	  ALTER TABLE parts ADD n int DEFAULT 7; DELETE FROM log WHERE ctid = '(0,1)'; INSERT INTO gone VALUES (1, 'PIN-9');
	  CREATE TABLE backup AS SELECT id, tax_id FROM people; ALTER TABLE payroll RENAME TO wages});
$out->pg->stop;
$mysql->start;
$in->mysql->sql(
	q{XA COMMIT 'x'; DELETE FROM customer WHERE id = 2; ALTER TABLE orders ADD note text;
	  INSERT INTO vault VALUES (1, 'PIN-3'); RENAME TABLE vault TO safe});

install_current($prefix);
$out->pg->start;
like($out->error(q{SELECT cdc_bridge.wait_for_sync('s')}), qr/ALTER EXTENSION cdc_bridge UPDATE/, 'the new library asks for the update');
ok($out->wait_until(q{SELECT hint ~ 'ALTER EXTENSION cdc_bridge UPDATE' FROM cdc_bridge.stream_status WHERE name = 's'}),
	'and so does the status of a stream');
$out->sql('CREATE PUBLICATION everything FOR ALL TABLES; ALTER EXTENSION cdc_bridge UPDATE; DROP PUBLICATION everything');

$_->sync for $out, $in;
is($out->sql('SELECT name, state FROM board ORDER BY 1'),
	"draft|stopped\nhalf|stopped\nin|streaming\npaused|stopped\ns|streaming",
	"the streams go on by themselves, and a user's view still works");
$half->call('alter_stream', undef, { copy_rate_limit => undef });
$_->call('start_stream') for $paused, $half;
$_->sync for $paused, $half;
is(copies(), $copies =~ s/^s\|\K(\d+)/$1 + 1/mer, 'only the new table is copied');
is($mysql->sql(join q{;}, map { "DELETE FROM $_ WHERE id = -1; SELECT row_count()" } qw(people paused.people half.big)),
	"1\n1\n1", 'the rows at the target were left alone');
is($out->sql('DELETE FROM legacy.customer WHERE id = -1 RETURNING id'), '-1', 'in both directions');

$out->is_equal(
	'the backlog into MySQL has arrived, under the same rules',
	only    => [qw(people parts log backup)],
	targets => { log => 'journal' },
	columns => { people => { tax_id => undef, total => 'sum' }, backup => { tax_id => undef } });
$paused->is_equal('also through a publication', only => ['people'], where => { people => 'id % 2 = 1' },
	columns => { people => { map { $_ => undef } qw(tax_id p ms total r) } });
$half->is_equal('a copy that was half done is finished', only => ['big']);
$in->is_equal('the backlog from MySQL has arrived, with a cascade and an XA transaction', only => [qw(customer orders)]);
is($out->sql('SELECT id, paid FROM legacy.orders ORDER BY 1'), "1|t\n3|t", 'under the same rules');
unlike(join(q{}, map { slurp_file($_) } glob $mysql->data_dir . '/binlog.0*'), qr/SSN-|IBAN-|PIN-9/, 'MySQL got nothing that is withheld');
unlike((run_command([ qw(pg_dump --schema=legacy), $out->pg->connstr('src') ]))[0], qr/PIN-/, 'nor did PostgreSQL');
is($out->sql(q{SELECT sum(missing + extra + different) FROM unnest('{s, in, paused}'::text[]) n, cdc_bridge.verify(n)}),
	'0', 'verify agrees');

is($out->sql(q{SELECT kind, count(*) FROM cdc_bridge.claim_events('pulled', 'me') GROUP BY 1 ORDER BY 1}),
	"copy_finished|5\nschema_changed|1", 'a subscription has the events from before and after');
my ($request) = $hook->wait_for(1);
is($request->{event}{kind}, 'schema_changed', 'a webhook is delivered');
is($out->value(q{SELECT count(*) > 0 FROM cdc_bridge.syncpoints WHERE stream = 's'}), 1, 'syncpoints are kept');
is($out->value(q{SELECT count(*) FROM pg_stats WHERE schemaname = 'cdc_bridge' AND tablename IN ('secrets', 'webhooks')}),
	0, 'no statistics on secrets are left');
is( $out->sql(
		q{SELECT has_function_privilege('deployer', 'cdc_bridge.start_stream(text)', 'EXECUTE'),
		         has_table_privilege('pg_monitor', 'cdc_bridge.events', 'SELECT')}),
	't|f',
	'what the user granted and revoked stands');
like((run_command([ qw(pg_dump --schema-only), $out->pg->connstr('src') ]))[0],
	qr/^GRANT .*start_stream.* TO deployer/m, 'and is still dumped');
like((run_command([ qw(pg_dump --role=backup --schema=cdc_bridge --extension=cdc_bridge), $out->pg->connstr('src') ]))[0],
	qr/"state": "excluded"/, 'a backup role can still dump the streams, with what they withhold');
is($out->sql('SET ROLE deployer; SELECT cdc_bridge.dump_withholdings()'), '[]', 'other roles learn nothing by it');
$out->sql('DROP OWNED BY backup');

$out->pg->restart;
$out->sql(q{INSERT INTO parts VALUES (102); REVOKE EXECUTE ON FUNCTION cdc_bridge.start_stream FROM deployer;
            GRANT SELECT ON cdc_bridge.events TO pg_monitor});
$out->is_equal('the migrated state loads again', only => ['parts']);
my $fresh = $out->with(database => 'fresh', mysql => 0)->reset;
is_deeply(catalog_of($out), catalog_of($fresh), "the catalog equals a fresh installation's");

done_testing();
