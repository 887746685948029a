# metrics(), and the files in monitoring/, with Prometheus's own programs.
use strict;
use warnings;

use Cpanel::JSON::XS qw(decode_json);
use HTTP::Tiny;
use IPC::Run ();
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

# The series in an exposition, without the label that the exporter adds.
sub series
{
	my ($text) = @_;
	my @found = map { s/server="[^"]*",?//r } $text =~ /^(cdc_bridge_\w+[{].*[}]) (?!NaN)/mg;
	return [ sort map { s/[{](state="\w+"),(.*)[}]/{$2,$1}/r } @found ];
}

my $bridge = CdcBridge::Fixture->new->with(stream => qq{a "b"\\\n\xc3\xa9});
is($bridge->value('SELECT cdc_bridge.metrics()'), q{}, 'without streams there are no metrics');

$bridge->sql(
	q{CREATE TABLE "x""\y" (id int PRIMARY KEY); CREATE ROLE watcher LOGIN IN ROLE pg_monitor});
$bridge->sql(
	q{SELECT cdc_bridge.subscribe('audit', '{started}'); SELECT cdc_bridge.claim_events('audit', 'c')});
$bridge->create_stream(options => { heartbeat_interval => '100ms' })->sync;
$bridge->call('create_syncpoint');
$bridge->sql(q{INSERT INTO "x""\y" VALUES (1), (2), (3)});
$bridge->sync->wait_until('SELECT true FROM cdc_bridge.heartbeat');

$bridge->with(stream => 'back')->create_stream(direction => 'from_mysql', start => 'false');

my $metrics = $bridge->value('SELECT cdc_bridge.metrics()');
my $labels  = qq{stream="a \\"b\\"\\\\\\n\xc3\xa9",table_name="public.\\"x\\"\\"\\\\y\\""};
like($metrics, qr/^cdc_bridge_table_inserts_total\{\Q$labels\E\} 3$/m, 'names are escaped');
like($metrics, qr/^cdc_bridge_stream_retries\{stream="back"\} 0$/m, 'a stream from MySQL has metrics');
unlike($metrics, qr/stream="back",table_name/, 'but MySQL is not asked for the tables of a draft');
like($metrics, qr/^cdc_bridge_subscription_pending_events\{subscription="audit"\} 1$/m,
	'a subscription has metrics');
ok(IPC::Run::run([qw(promtool check metrics)], '<', \$metrics), 'promtool accepts metrics()');
command_ok([qw(promtool test rules monitoring/alerts_test.yml)], 'the alerts pass their tests');

my $address = '127.0.0.1:' . PostgreSQL::Test::Cluster::get_free_port();
local $ENV{DATA_SOURCE_NAME} = sprintf 'host=%s port=%d dbname=src user=watcher sslmode=disable',
  $bridge->pg->host, $bridge->pg->port;
my $exporter = IPC::Run::start(
	[
		qw(setpriv --pdeathsig KILL prometheus-postgres-exporter),
		"--web.listen-address=$address", '--extend.query-path=monitoring/postgres_exporter.yml'
	]);
my $served = poll_until(
	'the exporter answers',
	sub {
		my $response = HTTP::Tiny->new(no_proxy => '127.0.0.1')->get("http://$address/metrics");
		return $response->{success} && $response->{content};
	});
$exporter->kill_kill;
is_deeply(series($served), series($metrics), 'the exporter serves the same series as metrics()');
is_deeply([ $served =~ /^# TYPE (cdc_bridge\w+) untyped/mg ], [], 'and knows the type of each');

my %is_served = map { /(\w+)/ => 1 } @{ series($served) };
for my $file (qw(monitoring/alerts.yml monitoring/dashboard.json docs/prometheus.md))
{
	my @used = slurp_file($file) =~ /\b(cdc_bridge_[a-z]+_\w+)/g or fail("$file uses no metric");
	is_deeply([ grep { !$is_served{$_} } @used ], [], "every metric in $file is served");
}
my $documented = slurp_file('docs/prometheus.md');
is_deeply([ grep { $documented !~ /`$_`/ } sort keys %is_served ], [], 'and each is documented');

my $rules = PostgreSQL::Test::Utils::tempdir() . '/dashboard.yml';
my @queries = map { { record => 'panel', expr => $_->{expr} =~ s/\$__rate_interval/5m/r } }
  map { @{ $_->{targets} } } @{ decode_json(slurp_file('monitoring/dashboard.json'))->{panels} };
append_to_file($rules,
	Cpanel::JSON::XS->new->encode({ groups => [ { name => 'all', rules => \@queries } ] }));
command_ok([ qw(promtool check rules --lint=none), $rules ], "the dashboard's queries are valid");

done_testing();
