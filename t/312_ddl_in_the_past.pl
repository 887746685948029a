# Schema changes that overlap other transactions, or that are undone before the stream gets to them.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Poll qw(poll_until);

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

$bridge->sql('CREATE SCHEMA sales; CREATE TABLE sales_orders (id int PRIMARY KEY)');
$bridge->create_stream->sync;
$bridge->sql('CREATE TABLE sales.orders (id int PRIMARY KEY); INSERT INTO sales.orders VALUES (1)');
like($bridge->wait_for_failure, qr/needs the name "sales_orders"/, 'a clash of names fails the stream');
$bridge->sql('ALTER TABLE sales.orders RENAME TO purchases');
$bridge->call('start_stream');
$bridge->is_equal('another name at the source gets it going');

$mysql->sql('CREATE TABLE taken (id INT PRIMARY KEY); INSERT INTO taken VALUES (1)');
$bridge->sql('CREATE TABLE taken (id int PRIMARY KEY)');
like($bridge->wait_for_failure, qr/not the stream's to overwrite/, 'so does a target table that holds rows');
$bridge->sql('CREATE TABLE ballast AS SELECT generate_series(1, 5000) g; DROP TABLE ballast, taken');
$bridge->call('start_stream');
$bridge->is_equal('dropping the source table gets it going');

$bridge->reset->sql(
	'CREATE TABLE t (id int PRIMARY KEY, a int); INSERT INTO t VALUES (1, 1); CREATE PUBLICATION p FOR TABLE t (id, a)');
$bridge->create_stream(publication => 'p')->sync;
$bridge->sql('ALTER TABLE t ADD b int; UPDATE t SET b = 5; ALTER PUBLICATION p SET TABLE t (id, a, b)');
$bridge->is_equal('a new column that is published only later has its values');

$bridge->reset->sql(
	q{CREATE TABLE ev (id int PRIMARY KEY) PARTITION BY RANGE (id);
	  CREATE TABLE ev_a PARTITION OF ev FOR VALUES FROM (0) TO (10); INSERT INTO ev VALUES (1)});
$bridge->create_stream(tables => [qw(ev ev_a)])->sync;
my ($writer, $detacher) = map { $bridge->session } 1 .. 2;
$writer->do('BEGIN; INSERT INTO ev VALUES (2)');
$detacher->do('ALTER TABLE ev DETACH PARTITION ev_a CONCURRENTLY', { pg_async => 1 });
poll_until('the first step is followed', sub { $mysql->sql('SELECT count(*) FROM ev') == 0 });
$bridge->sync->call('stop_stream');
$writer->do('COMMIT');
$detacher->pg_result;
$bridge->call('start_stream');
$bridge->is_equal('a row that was written before its partition was detached, and committed after');

# The target has committed the first row, because MySQL commits around the ALTER TABLE.
my %ways_on = (
	set_column       => sub { $bridge->call('set_column', 't', 'f', undef, 'LONGTEXT') },
	resync           => sub { $bridge->sql('DELETE FROM t'); $bridge->call('resync', 't') },
	skip_transaction => sub {
		$bridge->sql('DELETE FROM t; DELETE FROM log WHERE n = 2');
		$bridge->call('skip_transaction', @_);
	},
	remove_table => sub { $bridge->call('remove_table', 't') });
for my $way (sort keys %ways_on)
{
	$bridge->reset->sql('CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE log (n int PRIMARY KEY)');
	$bridge->create_stream->sync->sql(
		q{BEGIN; INSERT INTO log VALUES (1); ALTER TABLE t ADD f float8; INSERT INTO t VALUES (2, 'NaN');
		  INSERT INTO log VALUES (2); COMMIT});
	$ways_on{$way}->($bridge->wait_for_failure =~ m{at (\w+/\w+)});
	$bridge->is_equal("$way works in the middle of a transaction", only => [ 'log', $way =~ /column|table/ ? () : 't' ]);
}

done_testing();
