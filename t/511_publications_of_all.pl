# No consumer of logical decoding is sent the extension's tables, and no subscriber stops over them.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Receiver;

my $bridge     = CdcBridge::Fixture->new(mysql => { options => ['--binlog-row-metadata=FULL'] });
my $subscriber = CdcBridge::Fixture->new(name => 'subscriber', mysql => 0);
my $receiver   = CdcBridge::Receiver->new;
my $source     = $bridge->pg->connstr . ' dbname=src';
my $table      = 'CREATE TABLE t (id int PRIMARY KEY, v float8)';

# One subscriber lacks the extension, and subscribes before it is created.  The other has it.
$subscriber->sql('CREATE DATABASE bare');
my $bare = $subscriber->with(database => 'bare');
$bridge->sql("DROP EXTENSION cdc_bridge; $table; CREATE PUBLICATION everything FOR ALL TABLES");
$bare->sql("$table; CREATE SUBSCRIPTION early CONNECTION '$source' PUBLICATION everything");
$bridge->value('SELECT pg_create_logical_replication_slot($1, $2)', $_, $_) for qw(test_decoding cdc_bridge pgoutput);

$bridge->sql('CREATE EXTENSION cdc_bridge');
$bridge->create_stream(options => { on_error => 'skip', unfit_values => 'null' })->sync;
$bridge->call('alter_stream', $bridge->url . '?ssl-mode=DISABLED');

# This URL is too long to stay in its row.
$bridge->value(
	q{SELECT cdc_bridge.subscribe('hook', webhook => $1 || string_agg(md5(i::text), ''), secret => 's3cret')
	  FROM generate_series(1, 200) i}, $receiver->url);
$bridge->sql(q{INSERT INTO t VALUES (1, 'NaN')});
$bridge->wait_until('SELECT count(*) FROM cdc_bridge.rejected_rows');

$subscriber->sql("$table; CREATE SUBSCRIPTION late CONNECTION '$source' PUBLICATION everything");
is($bare->error('ALTER SUBSCRIPTION early REFRESH PUBLICATION'), q{}, 'a subscriber can refresh its tables');
is($_->sql('SELECT srrelid::regclass FROM pg_subscription_rel'), 't', "it has only the application's")
  for $bare, $subscriber;

# pg_upgrade makes the tables anew, without their mark.
my $unmark = 'UPDATE pg_class SET relrewrite = 0 WHERE relrewrite <> 0';
$bridge->value(qq{$unmark; SELECT cdc_bridge.alter_stream('s', '@{[ $bridge->url ]}')});
$bridge->sql('VACUUM FULL cdc_bridge.secrets, cdc_bridge.webhooks; ANALYZE');
like($bridge->error('TRUNCATE cdc_bridge.rejected_rows'), qr/a publication covers it.*DELETE/s, 'TRUNCATE is refused');

# This gives the table a new TOAST table, as pg_repack does.  The changes after it must still decode.
$bridge->sql(
	q{CREATE ACCESS METHOD heap2 TYPE TABLE HANDLER heap_tableam_handler;
	  ALTER TABLE cdc_bridge.events SET ACCESS METHOD heap2;
	  BEGIN;
	  SELECT cdc_bridge.record_event('s', 'withheld', (SELECT jsonb_agg(md5(g::text)) FROM generate_series(1, 500) g));
	  UPDATE t SET id = id;
	  COMMIT});
$bridge->call('create_syncpoint');
is( $bridge->value(
		q{SELECT count(*) FROM pg_statistic s WHERE starelid IN ('cdc_bridge.secrets'::regclass,
		    'cdc_bridge.webhooks'::regclass) OR starelid <> 't'::regclass AND s::text ~ 's3cre[t]|t0ke[n]|"NaN"'}),
	0,
	'ANALYZE copies no secret and no rejected value');
$bridge->call('drop_stream');
$bridge->sql('INSERT INTO t VALUES (2, 2)');
ok($_->wait_until('SELECT count(*) = 2 FROM t'), 'a subscriber gets the rows that follow') for $bare, $subscriber;
is($subscriber->sql('TABLE cdc_bridge.events'), q{}, 'and one with the extension gets none of its rows');

is( $bridge->sql(
		q{SELECT DISTINCT substring(data, '^table ([^:]*)')
		  FROM pg_logical_slot_get_changes('test_decoding', NULL, NULL) WHERE data ~ '^table'}),
	'public.t',
	"test_decoding prints only the application's table");
is($bridge->sql(q{SELECT DISTINCT data::jsonb->>'table' FROM pg_logical_slot_get_changes('cdc_bridge', NULL, NULL)}),
	't', 'so does our own plugin');
is( $bridge->sql(
		q{SELECT count(*) FROM pg_logical_slot_get_binary_changes('pgoutput', NULL, NULL, 'proto_version', '1',
		  'publication_names', 'everything') WHERE chr(get_byte(data, 0)) IN ('I', 'U', 'D', 'T')}),
	3,
	'and pgoutput sends only its three changes');

# A fresh copy from MySQL goes through a shadow table.
my $inbound = $bridge->with(stream => 'inbound', mysql_database => 'outlet');
$bridge->mysql->sql(
	'CREATE DATABASE outlet; CREATE TABLE outlet.t (id int PRIMARY KEY, v double); INSERT INTO outlet.t VALUES (7, 7)');
$inbound->create_stream(direction => 'from_mysql', options => { target_schema => 'public', replace_existing => 'true' });
$inbound->sync;
ok($bare->wait_until(q{SELECT array_agg(id) = '{7}' FROM t}), 'a subscriber follows a fresh copy from MySQL');
is($inbound->error(q{SELECT cdc_bridge.drop_stream('inbound')}), q{}, 'and that stream can be dropped');
is( $bridge->sql(
		q{SELECT relname FROM pg_class WHERE relnamespace = 'cdc_bridge'::regnamespace AND relkind = 'r'
		    AND relreplident <> 'f' AND oid NOT IN (SELECT indrelid FROM pg_index WHERE indisprimary)}),
	q{},
	'each of our tables has the replica identity that UPDATE and DELETE need under such a publication');

$inbound->create_stream(direction => 'from_mysql', options => { target_schema => 'public', replace_existing => 'true' });
$inbound->sync;
$bridge->sql($unmark);
$bridge->pg->restart;
ok($bridge->wait_until(q{SELECT array_agg(tablename) = '{t}' FROM pg_publication_tables}),
	'a server that has just started leaves the tables out of pg_publication_tables');
is( $bridge->sql(
		q{SELECT relname, relname IN (SELECT tablename FROM pg_publication_tables)
		  FROM pg_class WHERE relname IN ('t', 'secrets') ORDER BY 1}),
	"secrets|f\nt|t",
	'but not out of pg_class');

done_testing();
