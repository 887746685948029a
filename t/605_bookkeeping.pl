# What the stream reads back from the target cannot crash it, mislead it or hold it for good.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Schema qw(target_tables);

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

sub damage
{
	my ($assignments) = @_;
	$bridge->call('stop_stream');
	$mysql->sql("UPDATE _cdc_bridge_table SET $assignments");
	return $bridge->call('start_stream');
}

sub follow_hint
{
	my ($name) = @_;
	like($bridge->wait_for_failure, qr/damaged.*resync/, "$name fails the stream");
	$bridge->call('resync');
	return $bridge->is_equal('... and resync mends it', only => ['t']);
}

$bridge->sql(
	q{CREATE TABLE t (id int PRIMARY KEY, v int); INSERT INTO t VALUES (1, 1);
	  CREATE TABLE other (id int PRIMARY KEY, v int); INSERT INTO other VALUES (7, 7)});
$bridge->create_stream(tables => ['t'])->sync;
my $other = $bridge->value(q{SELECT 'other'::regclass::oid});

$mysql->sql("UPDATE _cdc_bridge_table SET shape = JSON_SET(shape, '\$.relid', $other)");
like($bridge->error("SELECT cdc_bridge.cutover('s', $_)"),
	qr/damaged.*resync/s, "cutover with dry_run $_ takes no description that is not signed")
  for qw(true false);

damage(q{shape = '[1'});
follow_hint('a description that is no JSON');

damage("shape = JSON_SET(shape, '\$.relid', $other)");
follow_hint('the description of another table');
is(target_tables($bridge), 't', '... without that table');

damage(qq{progress = JSON_SET(progress, '\$.phase', 'copying', '\$.uncopied', JSON_ARRAY('$other'))});
$bridge->is_equal('a relation that is no part of the table is not copied', only => ['t']);

damage("relid = $other, shape = JSON_SET(shape, '\$.relid', $other)");
follow_hint('a record that claims a table outside the patterns');
is(target_tables($bridge), 't', '... without that table');

damage(q{shape = JSON_SET(shape, '$.row_filter', '(nonsense')});
follow_hint('a row filter that the stream did not store');

$bridge->reset->sql('CREATE TABLE t (id int PRIMARY KEY)');
$bridge->create_stream->sync;
my $stray = $mysql->data_dir . '/shop/later.ibd';
append_to_file($stray, 'x' x 65_536);
$bridge->sql('CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)');
like($bridge->wait_for_failure, qr/later.*left a [.]ibd file/s, 'a file that MySQL has left behind is explained');
unlink $stray;
$bridge->call('start_stream');
$bridge->is_equal('and removing it is all it takes');

sub versions { return $mysql->sql('SELECT name, format_version FROM _cdc_bridge_stream ORDER BY name') }
sub copies   { return $bridge->value(q{SELECT count(*) FROM cdc_bridge.events WHERE kind = 'copy_started'}) }

sub restart_at_version
{
	my ($version, $script) = @_;
	$bridge->call('stop_stream');
	$mysql->sql("UPDATE _cdc_bridge_stream SET format_version = $version WHERE name = 's'; $script");
	$bridge->sql('INSERT INTO t SELECT count(*) FROM t');
	return $bridge->call('start_stream');
}

is(versions(), 's|2', 'a new stream has format version 2');
$mysql->sql(q{INSERT INTO _cdc_bridge_stream (stream_id, format_version, name) VALUES ('0', 1, 'older')});
my $copies = copies();
for my $case ([ 'version 1', 'DROP TABLE _cdc_bridge_definition' ],
	[ 'an upgrade that was interrupted', 'DELETE FROM _cdc_bridge_definition' ])
{
	restart_at_version(1, $case->[1]);
	$bridge->is_equal("a stream goes on from $case->[0]");
	is(versions(), "older|1\ns|2", '... and upgrades only itself');
	is(copies(),   $copies,        '... with no new copy');
}
for my $version (0, 3)
{
	restart_at_version($version, 'DO 0');
	like($bridge->wait_for_failure, qr/has format version $version/, "version $version is refused");
}

$mysql->sql(q{UPDATE _cdc_bridge_stream SET format_version = 1; DROP TABLE _cdc_bridge_definition});
$bridge->call('drop_stream');
is(versions(), 'older|1', 'a stream of version 1 is removed without an upgrade');

done_testing();
