# Each missing prerequisite is named with its fix, and a standby refuses changes.
use strict;
use warnings;

use PostgreSQL::Test::Cluster;
use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $pg     = $bridge->pg;
my $url    = $bridge->url;

sub findings
{
	my ($node, $target) = @_;
	return $node->safe_psql('src',
		"SELECT severity, message, hint FROM cdc_bridge.check_stream('$target')");
}

$bridge->sql('CREATE TABLE t (id int PRIMARY KEY)');
is(findings($pg, $url), q{}, 'a server that is set up has no findings');
like(findings($pg, $bridge->url(password => 'wrong')), qr/^error.*Access denied/, 'a wrong login');
$bridge->mysql->sql(q{CREATE USER reader@'%' IDENTIFIED BY 's3cret'});
like(findings($pg, $bridge->url(user => 'reader')), qr/^error.*GRANT SELECT/, 'missing privileges');

$bridge->create_stream(start => 'false');
$pg->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($pg, 'base', has_streaming => 1);
$standby->start;
like(findings($standby, $url), qr/^error.*standby/m, 'check_stream reports a standby');
for my $function (qw(start_stream stop_stream drop_stream wait_for_sync resync))
{
	my $said = ($standby->psql('src', "SELECT cdc_bridge.$function('s')"))[2];
	like($said, qr/on a standby/, "$function refuses there");
}
like($standby->safe_psql('src', 'SELECT cdc_bridge.metrics()'), qr/stopped"\} 1/, 'metrics work');
$standby->stop;

my $lists_plugins =
  $bridge->value(q{SELECT current_setting('output_plugin_libraries', true) IS NOT NULL});
$pg->append_conf('postgresql.conf',
	"wal_level = replica\nmax_replication_slots = 0\nmax_worker_processes = 1");
$pg->append_conf('postgresql.conf', q{output_plugin_libraries = 'pgoutput'}) if $lists_plugins;
$pg->restart;
my $found = findings($pg, $url);
like($found, qr/^error.*ALTER SYSTEM SET $_/m, "$_ is named with its fix")
  for qw(wal_level max_replication_slots max_worker_processes),
  $lists_plugins ? 'output_plugin_libraries' : ();
like($bridge->error(q{SELECT cdc_bridge.start_stream('s')}),
	qr/wal_level/, 'start_stream refuses the draft');

$pg->append_conf('postgresql.conf', q{shared_preload_libraries = ''});
$pg->restart;
like(
	findings($pg, $url),
	qr/^error.*ALTER SYSTEM SET shared_preload_libraries/m,
	'check_stream works without preloading, and says so');
like($bridge->error("SELECT cdc_bridge.$_"), qr/shared_preload_libraries/, 'other functions refuse')
  for "create_stream('t', '$url')", q{stop_stream('s')}, q{wait_for_sync('s')};

done_testing();
