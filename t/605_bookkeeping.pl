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

done_testing();
