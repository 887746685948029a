# A copied database and a restored dump are not the owner, until take_over.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Cluster qw(target_record);
use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $admin  = $bridge->with(database => 'postgres');
$bridge->sql(
	q{CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (v text PRIMARY KEY);
	  INSERT INTO a VALUES (1); INSERT INTO b VALUES ('b')});
$bridge->create_stream->sync;
my ($dump) = run_command([ 'pg_dump', $bridge->pg->connstr('src') ]);

$admin->sql('CREATE DATABASE twin TEMPLATE src; CREATE DATABASE restored');
my $record = target_record($bridge->sync);
my $twin   = $bridge->with(database => 'twin');
is($twin->status->{state}, 'standby', 'a database that is made from a template stands by');
like($twin->error(q{SELECT cdc_bridge.take_over('s')}), qr/copy of/, 'and cannot have the slot');
$twin->call('drop_stream');

my $restored = $bridge->with(database => 'restored');
$restored->sql($dump);
is_deeply([ @{ $restored->status }{qw(state owner)} ], [ 'stopped', undef ], 'a dump has no owner');
like($restored->error(q{SELECT cdc_bridge.take_over('s')}), qr/Access denied/, 'and no password');
$restored->call('alter_stream', $bridge->url);
is(target_record($bridge), $record, 'neither has touched the target');

$bridge->sql('INSERT INTO a VALUES (2)');
$bridge->sync;
$restored->sql('INSERT INTO a VALUES (3)');
$restored->call('take_over');
$restored->is_equal("take_over fills the original's tables from the restored database");
$bridge->wait_for_state('standby');
$bridge->call('drop_stream');
$restored->sql(q{INSERT INTO b VALUES ('c')});
$restored->is_equal('the original stands by, and can be dropped');

done_testing();
