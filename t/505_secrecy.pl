# The password stays out of the log and the views, and granted roles can do their part.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $url    = $bridge->url;

$bridge->sql(
	qq{CREATE TABLE t (id int PRIMARY KEY, v float8); CREATE TABLE keyless (v int);
	   CREATE FUNCTION wrapped() RETURNS void LANGUAGE plpgsql AS \$\$
	     BEGIN PERFORM cdc_bridge.create_stream('s', '$url', '{missing}'); END \$\$;
	   CREATE ROLE plain LOGIN; CREATE ROLE watcher LOGIN IN ROLE pg_monitor;
	   ALTER SYSTEM SET log_min_error_statement = warning; SELECT pg_reload_conf()});

my %mistakes = (
	'a failed check'    => "SELECT cdc_bridge.create_stream('s', '$url', '{missing}')",
	'malformed JSON'    => "SELECT cdc_bridge.check_stream('$url', options => '{workers: 2}')",
	'a wrong argument'  => "SELECT cdc_bridge.create_stream('s', '$url', table_list => '{t}')",
	'swapped arguments' => "SELECT cdc_bridge.create_stream('$url', 's')",
	'no name'           => "SELECT cdc_bridge.create_stream('$url')",
	'a name too many'   => "SELECT cdc_bridge.check_stream('s', '$url')",
	'an unquoted URL'   => "SELECT cdc_bridge.create_stream('s', \"$url\")",
	'a missing quote'   => "SELECT cdc_bridge.create_stream('s', '$url)",
	'an unknown stream' => "SELECT cdc_bridge.alter_stream('none', '$url')",
	'a wrong scheme'    => "SELECT cdc_bridge.create_stream('s', 'jdbc:$url')",
	'a function'        => 'SELECT wrapped()',
	'no privilege'      => "SET ROLE plain; SELECT cdc_bridge.create_stream('s', '$url')");
for my $mistake (sort keys %mistakes)
{
	my $offset = -s $bridge->pg->logfile;
	$bridge->error($mistakes{$mistake});
	like(slurp_file($bridge->pg->logfile, $offset),
		qr/\A(?!.*s3cret).*ERROR/s, "$mistake is logged without the password");
}

my $offset  = -s $bridge->pg->logfile;
my $session = $bridge->session;
$session->do("SELECT cdc_bridge.create_stream('s', '$url')");
like(slurp_file($bridge->pg->logfile, $offset), qr/\A(?!.*s3cret).*WARNING/s, 'so is a warning');
is( $bridge->value('SELECT query FROM pg_stat_activity WHERE pid = $1', $session->{pg_pid}),
	'SELECT cdc_bridge.create_stream(<hidden>)',
	'pg_stat_activity does not show the statement');

$bridge->sql(
	q{GRANT EXECUTE ON FUNCTION cdc_bridge.start_stream, cdc_bridge.stop_stream,
	    cdc_bridge.wait_for_sync TO plain});
$bridge->sql(
	q{SELECT cdc_bridge.stop_stream('s'); SELECT cdc_bridge.start_stream('s');
	  SELECT cdc_bridge.wait_for_sync('s', '60s')},
	extra_params => ['--username=plain']);
is($bridge->status->{state}, 'streaming', 'a granted role stops, starts and waits');

$bridge->sql(q{INSERT INTO t VALUES (987654321, 'NaN')});
like($bridge->wait_for_failure, qr/987654321/, 'a superuser sees the key of a failed row');
my $readable = $bridge->sql(
	q{SELECT format('TABLE %s', oid::regclass) FROM pg_class
	  WHERE relnamespace = 'cdc_bridge'::regnamespace AND has_table_privilege(oid, 'SELECT') \gexec
	  SELECT cdc_bridge.metrics(); TABLE pg_stat_activity},
	extra_params => ['--username=watcher']);
like($readable, qr/failed/, 'pg_monitor sees the failure');
unlike($readable, qr/s3cret|987654321/, 'but neither the password nor the key');
like(
	$bridge->error(q{SET SESSION AUTHORIZATION plain; SELECT cdc_bridge.wait_for_sync('s')}),
	qr/\A(?!.*987654321).*public[.]t/s,
	'nor does a granted role');

done_testing();
