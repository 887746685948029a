# A stream uses one MySQL server at a time, and two opposite streams send nothing back whichever
# server of a replicated pair each of them uses.
use strict;
use warnings;

use Test::More;

use CdcBridge::FromMySQL;
use CdcBridge::Proxy;
use CdcBridge::Replica;

my @options = CdcBridge::Replica->options;
my $bridge  = CdcBridge::FromMySQL->new(options => \@options);
my $primary = CdcBridge::Replica->adopt($bridge->mysql)->clear_binlog;
my $replica = CdcBridge::Replica->new(options => \@options)->start->clear_binlog;
my $proxy   = CdcBridge::Proxy->new($primary->port);

subtest 'the address moves to a stale server under a stream from MySQL' => sub {
	$primary->sql('CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1)');
	$replica->follow($primary)->catch_up($primary)->promote;
	$primary->sql('UPDATE t SET n = 2');
	$bridge->create_stream(url => $bridge->url(port => $proxy->port), options => { heartbeat_interval => 0 })->sync;

	$proxy->move_to($replica->port);
	like($bridge->error(q{SELECT cdc_bridge.verify('s')}),  qr/another server/, 'verify does not compare with it');
	like($bridge->error(q{SELECT cdc_bridge.cutover('s')}), qr/another server/, 'cutover does not look for writes there');
	$bridge->wait_for_failure;
	$proxy->move_to($primary->port);
	$bridge->call('start_stream');
	$bridge->sync;

	$proxy->move_to($replica->port);
	$primary->sql('ALTER TABLE t MODIFY n varchar(9)');
	$bridge->wait_for_failure;
	like($bridge->value(q{SELECT detail->>'error' FROM cdc_bridge.events WHERE kind = 'retrying' ORDER BY id DESC}),
		qr/leads to another server/, 'a fresh copy does not read from it');
	is($bridge->sql('SELECT n FROM shop.t'), 2, 'and the target keeps the newer row');
	$proxy->move_to($primary->port);
	$bridge->call('start_stream');
	$bridge->is_equal('the stream goes on when the address returns');
};

my $out  = $bridge->with(stream => 'out');
my $back = $bridge->with(stream => 'back');
my $rows = 0;

# Without a key, a row that came back would be there twice.
sub pass_row
{
	my ($server) = @_;
	$server->sql('INSERT INTO log VALUES (?)', ++$rows);
	return $back->sync;
}

sub has_no_echo
{
	my ($server, $name) = @_;
	$out->sync;
	return is($server->sql('SELECT count(*) FROM log'), $rows, $name);
}

subtest 'opposite streams' => sub {
	$bridge->reset->sql('CREATE TABLE log (n int); ALTER TABLE log REPLICA IDENTITY FULL');
	$primary->sql('CREATE TABLE log (n int)');
	$replica->follow($primary)->catch_up($primary);
	$back->create_stream(url => $replica->url, options => { copy => 0, target_schema => 'public' })->sync;
	$out->create_stream(direction => 'to_mysql', options => { copy => 0 })->sync;
	$back->sync;
	pass_row($primary);
	has_no_echo($primary, 'nothing returns from a stream that reads a replica');

	# Release 0.1.0 had the same origins, but no links.
	$_->call('drop_stream') for $out, $back;
	$out->create_stream(direction => 'to_mysql', options => { copy => 0 })->sync->call('stop_stream');
	$back->create_stream(options => { copy => 0, target_schema => 'public' })->sync;
	$bridge->sql(q{SELECT pg_replication_origin_drop(roname) FROM pg_replication_origin WHERE split_part(roname, '_', 6) <> ''});
	pass_row($primary);
	$back->call($_) for qw(stop_stream start_stream);
	pass_row($primary);

	$back->call('stop_stream');
	$replica->catch_up($primary)->promote;
	$out->call('alter_stream', $replica->url);
	$out->call('start_stream');
	has_no_echo($replica, 'nor from a backlog, after a failover');

	$back->call('alter_stream', $replica->url);
	$back->call('start_stream');
	pass_row($replica);
	has_no_echo($replica, 'nor once both have moved');

	my $other = $bridge->with(stream => 'other', mysql => $replica->use_database('other'));
	$back->call('drop_stream');
	$replica->sql('CREATE DATABASE other; CREATE TABLE other.log (n int)');
	$other->create_stream(options => { copy => 0, target_schema => 'public' })->sync;
	$replica->sql('INSERT INTO other.log VALUES (0)');
	$_->sync for $other, $out;
	is($replica->sql('SELECT count(*) FROM log WHERE n = 0'), 1, 'rows from another database still pass through');
};

subtest 'the address moves under a stream into MySQL' => sub {
	$proxy->move_to($primary->port);
	$bridge->reset->sql('CREATE TABLE t (id int PRIMARY KEY, n int)');
	$bridge->create_stream(direction => 'to_mysql', url => $bridge->url(port => $proxy->port))->sync;

	# The session that builds indexes connects only when it is needed.
	$proxy->move_to($replica->port);
	$bridge->sql('CREATE TABLE u AS SELECT 1 AS id, 1 AS n; ALTER TABLE u ADD PRIMARY KEY (id); CREATE INDEX ON u (n)');
	ok( $bridge->wait_until(
			q{SELECT true FROM cdc_bridge.events WHERE kind = 'retrying' AND detail->>'error' ~ 'leads to another server'}),
		'a later session does not write there');
};

done_testing();
