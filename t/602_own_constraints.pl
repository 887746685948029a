# Target tables with keys, triggers and columns of the user's own see the source's changes in order.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

$bridge->sql(
	q{CREATE TABLE child (id int PRIMARY KEY, parent int, region int);
	  CREATE TABLE parent (id int PRIMARY KEY, v int);
	  CREATE TABLE tagged (id int PRIMARY KEY, v int);
	  CREATE TABLE late (id int PRIMARY KEY, v int);
	  INSERT INTO parent VALUES (1, 0), (2, 0); INSERT INTO child VALUES (1, 1, 1), (2, 2, 1);
	  INSERT INTO tagged VALUES (1, 0); INSERT INTO late VALUES (1, 1), (2, 2)});
$mysql->sql(
	q{CREATE TABLE parent (v int, id int PRIMARY KEY);
	  CREATE TABLE child (id int PRIMARY KEY, parent int, region int,
	                      FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE);
	  CREATE TABLE known (v int PRIMARY KEY); INSERT INTO known VALUES (0), (1);
	  CREATE TABLE tagged (id int PRIMARY KEY, v int, tag int, FOREIGN KEY (v) REFERENCES known (v));
	  CREATE TABLE audit (n int AUTO_INCREMENT PRIMARY KEY, v int);
	  CREATE TRIGGER watch AFTER UPDATE ON parent FOR EACH ROW INSERT INTO audit (v) VALUES (NEW.v)});
$bridge->create_stream->is_equal('a child is copied before its parent');

$mysql->sql('UPDATE tagged SET tag = 7');
$bridge->sql(
	'BEGIN; UPDATE parent SET v = 1 WHERE id = 1; UPDATE parent SET v = 2 WHERE id = 1;
	 DELETE FROM parent WHERE id = 2; UPDATE tagged SET id = 5, v = 1; COMMIT');
$bridge->is_equal('a cascade at the target removes no row that the source keeps');
is($mysql->sql('SELECT group_concat(v ORDER BY n) FROM audit'), '1,2', 'a trigger sees each update');
is($mysql->sql('SELECT id, tag FROM tagged'), '5|7', 'a row takes its own columns to its new key');

$mysql->sql('ALTER TABLE late ADD UNIQUE (v)');
$bridge->sql(
	'BEGIN; UPDATE late SET v = 0 WHERE id = 1; UPDATE late SET v = 1 WHERE id = 2;
	 UPDATE late SET v = 2 WHERE id = 1; COMMIT');
$bridge->is_equal('a unique key added while the stream runs does not mislead it');

$mysql->sql('DELETE FROM child; INSERT INTO child VALUES (9, 1, 9)');
$bridge->call('resync', 'child');
$bridge->is_equal('resync refills a table of the user\'s');
like($mysql->sql('SHOW CREATE TABLE child'), qr/FOREIGN KEY/, 'and leaves its definition');

$bridge->sql('UPDATE tagged SET v = 3');
like($bridge->wait_for_failure, qr/foreign key/i, 'a foreign key to a table outside the stream holds');

# MariaDB has no multi-valued indexes.
if (!$mysql->is_mariadb)
{
	$bridge->reset->sql('CREATE TABLE lists (id int PRIMARY KEY, j jsonb)');
	$mysql->sql('CREATE TABLE lists (id int PRIMARY KEY, j json, KEY ((CAST(j AS UNSIGNED ARRAY))))');
	$bridge->create_stream(options => { on_error => 'skip' })->sync;
	$bridge->sql(q{INSERT INTO lists VALUES (1, '[1]'), (2, (SELECT jsonb_agg(n) FROM generate_series(1, 20000) n))});
	$bridge->sync;
	is($mysql->sql('SELECT id FROM lists'), 1, 'a row with too many values for an index is a rejected row');
}

done_testing();
