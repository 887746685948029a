# While the library and the extension differ in version, streams wait and say what to do.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
$bridge->sql('CREATE TABLE t (id int PRIMARY KEY)');
$bridge->create_stream->sync;
my $version = $bridge->value('SELECT cdc_bridge.library_version()');

sub set_version
{
	my ($number) = @_;
	return $bridge->sql("UPDATE pg_extension SET extversion = '$number' WHERE extname = 'cdc_bridge'");
}

my %advice = ('0.1.0' => qr/Run in database src: ALTER EXTENSION cdc_bridge UPDATE;/,
	'0.100.0' => qr/Install cdc_bridge 0[.]100[.]0, and restart/);
for my $other (sort keys %advice)
{
	my $offset = -s $bridge->pg->logfile;
	set_version($other);
	ok($bridge->pg->wait_for_log($advice{$other}, $offset), "$other: the log says what to do");
	$bridge->wait_until(q{SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'cdc_bridge worker'});
	$bridge->pg->restart if $other eq '0.1.0';
	$bridge->sql('INSERT INTO t SELECT count(*) FROM t');
	like($bridge->wait_for_state('retrying')->{hint}, $advice{$other}, 'so does the status');
	like($bridge->error("SELECT cdc_bridge.$_"), $advice{$other}, "and $_")
	  for map { "$_('s')" } qw(start_stream wait_for_sync resync drop_stream verify cutover subscribe check_stream);
	like($bridge->value('SELECT cdc_bridge.metrics()'), qr/state="retrying"\} 1/, 'the metrics show it');
	set_version($version);
	$bridge->is_equal('the stream goes on by itself once the versions agree');
}
is($bridge->value(q{SELECT count(*) FROM cdc_bridge.events WHERE kind = 'failed'}), 0, 'it has never failed');

$bridge->call('alter_stream', undef, { max_retained_wal => '64MB' });
my $offset = -s $bridge->pg->logfile;
set_version('0.1.0');
$bridge->pg->wait_for_log($advice{'0.1.0'}, $offset);
$bridge->sql(q{SELECT pg_logical_emit_message(false, 'filler', ''), pg_switch_wal() FROM generate_series(1, 6)});
ok($bridge->wait_until('SELECT count(*) = 0 FROM pg_replication_slots'), 'max_retained_wal holds meanwhile');
set_version($version);
like($bridge->wait_for_failure, qr/slot .* is lost.*resync/s, 'and the stream says so afterwards');

done_testing();
