# A role that may write all data changes the extension's tables only through granted functions.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
$bridge->sql(
	q{CREATE TABLE t (id int PRIMARY KEY);
	  CREATE ROLE writer LOGIN IN ROLE pg_write_all_data, pg_read_all_data;
	  GRANT SET ON PARAMETER session_replication_role TO writer;
	  GRANT TRUNCATE ON ALL TABLES IN SCHEMA cdc_bridge TO writer;
	  GRANT EXECUTE ON FUNCTION cdc_bridge.start_stream, cdc_bridge.stop_stream,
	    cdc_bridge.claim_events, cdc_bridge.ack_events TO writer;
	  SELECT cdc_bridge.subscribe('pulled')});
$bridge->create_stream->sync;

my $writer = $bridge->session(RaiseError => 0);
$writer->do('SET SESSION AUTHORIZATION writer');

# Returns the statements that are not refused by the guard.
sub unguarded
{
	my @statements = @_;
	return [ grep { $writer->do($_) || $writer->errstr !~ /Only superusers and the extension's/ } @statements ];
}

my @tables = $bridge->rows(
	q{SELECT c.oid::regclass AS name, max(attname::text) AS any_column
	  FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
	  WHERE relnamespace = 'cdc_bridge'::regnamespace AND relkind = 'r' AND relname <> 'dumped_streams' GROUP BY 1});
cmp_ok(scalar @tables, '>', 20, "the extension's tables are found");
for my $role (qw(origin replica))
{
	$writer->do("SET session_replication_role = $role") or die $writer->errstr, "\n";
	is_deeply(
		unguarded(
			map {
				(   "INSERT INTO $_->{name} DEFAULT VALUES",
					"UPDATE $_->{name} SET $_->{any_column} = DEFAULT",
					"DELETE FROM $_->{name}", "TRUNCATE $_->{name} CASCADE")
			} @tables),
		[],
		"no statement changes any of them, as $role");
}
$writer->do('RESET session_replication_role');

is_deeply(
	unguarded(
		q{INSERT INTO cdc_bridge.dumped_streams SELECT 'other', definition FROM cdc_bridge.dump_streams()},
		q{UPDATE cdc_bridge.ownerships SET deposed = true},
		q{MERGE INTO cdc_bridge.streams USING (SELECT) s ON true WHEN MATCHED THEN UPDATE SET exclude = '{}'},
		q{WITH gone AS (DELETE FROM cdc_bridge.owners) SELECT}),
	[],
	'nor does a restored definition, a view, MERGE or WITH');
like(
	$bridge->error("SET ROLE writer; COPY cdc_bridge.skipped_transactions FROM stdin;\ns\t0/1\n\\.\n"),
	qr/Only superusers and the extension's/,
	'nor COPY');
is($bridge->error("SET ROLE writer; COPY cdc_bridge.dumped_streams FROM stdin;\n\\.\n"),
	q{}, 'a dump without streams can be restored');

is($writer->selectrow_array('SELECT name FROM cdc_bridge.streams'), 's', 'pg_read_all_data reads on');
is( $bridge->error(
		q{SET ROLE writer; SELECT cdc_bridge.stop_stream('s'); SELECT cdc_bridge.start_stream('s');
		  SELECT cdc_bridge.ack_events('pulled', 'me', max(id)) FROM cdc_bridge.claim_events('pulled', 'me')}),
	q{},
	'granted functions work');
$bridge->sql('INSERT INTO t VALUES (1)');
$bridge->is_equal('the stream goes on');

done_testing();
