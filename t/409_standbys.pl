# A standby runs no streams, and a missing synchronous standby holds up the stream but not its watch.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
$bridge->sql('CREATE TABLE t (id serial PRIMARY KEY)');
$bridge->create_stream(options => { heartbeat_interval => '100ms', stall_warning_interval => '1s' })
  ->sync;

$bridge->pg->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($bridge->pg, 'base', has_streaming => 1);
$standby->start;
is($standby->safe_psql('src', 'SELECT state FROM cdc_bridge.stream_status'),
	'standby', 'the views can be read on a standby');
is( $standby->safe_psql(
		'src', q{SELECT count(*) FROM pg_stat_activity WHERE backend_type ~ 'cdc_bridge'}),
	0,
	'which runs none of our processes');
$standby->stop;

$bridge->pg->append_conf('postgresql.conf', q{synchronous_standby_names = 'standby'});
$bridge->pg->reload;
ok( $bridge->wait_until(
		q{SELECT state = 'stalled' AND waiting_on ~ 'standby' FROM cdc_bridge.stream_status}),
	'the stream waits on the missing standby');
$bridge->sql('SET synchronous_commit = local; INSERT INTO t DEFAULT VALUES');
ok( $bridge->wait_until(
		'SELECT update_timestamp > $1 FROM cdc_bridge.heartbeat',
		$bridge->value('SELECT now()')),
	'the supervisor goes on writing');
$standby->start;
$bridge->is_equal('the stream recovers with the standby');

done_testing();
