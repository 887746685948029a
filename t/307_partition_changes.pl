# Rows come and go with their partitions.
use strict;
use warnings;

use DBD::Pg qw(PG_ASYNC);
use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Schema qw(follows target_indexes);

my $bridge = CdcBridge::Fixture->new;

follows(
	$bridge,
	q{CREATE TABLE ev (id int, at date, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
	  CREATE TABLE ev_old PARTITION OF ev FOR VALUES FROM (MINVALUE) TO ('2024-01-01');
	  CREATE TABLE ev_jan PARTITION OF ev FOR VALUES FROM ('2024-01-01') TO ('2024-02-01');
	  CREATE TABLE ev_feb PARTITION OF ev FOR VALUES FROM ('2024-02-01') TO ('2024-03-01');
	  CREATE TABLE ev_mar PARTITION OF ev FOR VALUES FROM ('2024-03-01') TO ('2024-04-01');
	  INSERT INTO ev SELECT g, date '2023-12-25' + g FROM generate_series(1, 90) g;
	  CREATE TABLE hashed (id int PRIMARY KEY) PARTITION BY HASH (id);
	  CREATE TABLE hashed_0 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 0);
	  CREATE TABLE hashed_1 PARTITION OF hashed FOR VALUES WITH (MODULUS 2, REMAINDER 1);
	  INSERT INTO hashed SELECT generate_series(1, 20)},
	[   'a partition is dropped', 'DROP TABLE ev_old',
		copies => 0,
		check  => sub { is(target_indexes($bridge, 'ev'), 'partition(at)', '... by an index') } ],
	[ 'truncated', q{BEGIN; TRUNCATE ev_jan; INSERT INTO ev VALUES (1, '2024-01-31'); COMMIT}, copies => 0 ],
	[   'created',
		q{CREATE TABLE ev_apr PARTITION OF ev FOR VALUES FROM ('2024-04-01') TO ('2024-05-01');
		  UPDATE ev SET at = '2024-04-01' WHERE id = 50},
		copies => 0 ],
	[   'attached with its rows and another order of columns',
		q{BEGIN; CREATE TABLE ev_may (at date NOT NULL, id int NOT NULL);
		  INSERT INTO ev_may VALUES ('2024-05-01', 1);
		  ALTER TABLE ev ATTACH PARTITION ev_may FOR VALUES FROM ('2024-05-01') TO ('2024-06-01');
		  INSERT INTO ev VALUES (2, '2024-05-02'); COMMIT},
		copies => 0 ],
	[ 'detached, to be a table of its own', 'ALTER TABLE ev DETACH PARTITION ev_feb; DELETE FROM ev_feb WHERE id = 40' ],
	[ 'detached concurrently', 'ALTER TABLE ev DETACH PARTITION ev_mar CONCURRENTLY' ],
	[   'attached again',
		q{ALTER TABLE ev ATTACH PARTITION ev_feb FOR VALUES FROM ('2024-02-01') TO ('2024-03-01')},
		copies => 0 ],
	[   'a column is added to all', 'ALTER TABLE ev ADD v int DEFAULT 3; ALTER TABLE ev RENAME at TO day; TRUNCATE ev_apr',
		copies => 0 ],
	[ 'all are rewritten', 'ALTER TABLE ev ALTER v TYPE int USING v + id', copies => 1 ],
	[ 'a hash partition is truncated', 'TRUNCATE hashed_0', copies => 1 ],
	[ 'all partitions are truncated',  'TRUNCATE hashed',   copies => 0 ]);

$bridge->call('alter_stream', undef, { keep_dropped_partitions => 'true' });
my $rows = $bridge->sync->mysql->sql('SELECT * FROM ev ORDER BY id, day');
$bridge->sql('DROP TABLE ev_feb');
is($bridge->sync->mysql->sql('SELECT * FROM ev ORDER BY id, day'), $rows, 'an option keeps the rows');

$bridge->reset->sql(
	q{CREATE TABLE ev (id int PRIMARY KEY) PARTITION BY LIST (id);
	  CREATE TABLE ev_1 PARTITION OF ev FOR VALUES IN (1, 3);
	  CREATE TABLE ev_2 PARTITION OF ev FOR VALUES IN (2); INSERT INTO ev VALUES (1), (2)});
$bridge->create_stream->sync;
my $reader = $bridge->session;
$reader->do('BEGIN; SELECT FROM ev');
my $detacher = $bridge->session;
$detacher->do('ALTER TABLE ev DETACH PARTITION ev_1 CONCURRENTLY', { pg_async => PG_ASYNC });
$bridge->wait_until('SELECT true FROM pg_inherits WHERE inhdetachpending');
$bridge->sql('INSERT INTO ev_1 VALUES (3)');
$bridge->is_equal('a partition that is half detached is no longer part of its table');
$reader->do('COMMIT');
$detacher->pg_result;
$bridge->is_equal('and then becomes a table of its own');

done_testing;
