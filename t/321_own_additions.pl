# Indexes and columns that the user added at the target outlast a fresh copy and a repair.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

sub own_indexes
{
	my ($table) = @_;
	return $mysql->sql(
		qq{SELECT index_name, GROUP_CONCAT(CONCAT_WS(':', column_name, sub_part) ORDER BY seq_in_index),
		     MAX(index_type), MAX(index_comment)
		   FROM information_schema.statistics
		   WHERE table_schema = DATABASE() AND table_name = '$table' AND index_name LIKE 'my%'
		   GROUP BY index_name ORDER BY CAST(index_name AS BINARY)});
}

$bridge->sql(
	q{CREATE TABLE indexed (id int PRIMARY KEY, a int, b int, c int, body text);
	  CREATE INDEX ON indexed (c); INSERT INTO indexed VALUES (1, 1, 1, 1, 'some words');
	  CREATE TABLE noted (id int PRIMARY KEY, v int); INSERT INTO noted VALUES (1, 1), (2, 2), (3, 3);
	  CREATE TABLE traded (id int PRIMARY KEY, v int); INSERT INTO traded VALUES (1, 1), (2, 2);
	  CREATE TABLE loose (f real, v text); INSERT INTO loose VALUES (1.0000001, NULL), (1, NULL), (1, ''), (1, '');
	  ALTER TABLE loose REPLICA IDENTITY FULL});
$bridge->create_stream->sync;

$mysql->sql(
	q{ALTER TABLE indexed ADD INDEX `my ``pair``` (a, b) COMMENT 'it''s a\\\\b, (c', ADD INDEX my_gone (b),
	    ADD INDEX my_prefix (body(10)), ADD INDEX my_retyped (c), ADD FULLTEXT my_words (body)});
$mysql->sql('ALTER TABLE indexed ADD INDEX my_sum ((a + 1))') if !$mysql->is_mariadb;
$bridge->sql(
	'BEGIN; ALTER TABLE indexed ALTER c TYPE text; ALTER TABLE indexed RENAME a TO renamed;
	 ALTER TABLE indexed DROP b; COMMIT');
$bridge->is_equal('a table with indexes of its own is copied afresh');
my @expected = (
	q{my `pair`|renamed|BTREE|it's a\b, (c}, 'my_prefix|body:10|BTREE|',
	'my_retyped|c:191|BTREE|', $mysql->is_mariadb ? () : 'my_sum||BTREE|',
	'my_words|body|FULLTEXT|');
is(own_indexes('indexed'), join("\n", @expected), 'they follow their columns');

$mysql->sql(
	q{ALTER TABLE noted ADD note VARCHAR(9) DEFAULT 'new'; ALTER TABLE noted ADD twice INT AS (v * 2);
	  UPDATE noted SET note = CONCAT('of ', id);
	  ALTER TABLE traded ADD serial INT AUTO_INCREMENT UNIQUE, ADD UNIQUE (v);
	  ALTER TABLE loose ADD note INT; UPDATE loose SET note = IF(f > 1, 1, IF(v IS NULL, 2, 3))});
$bridge->call('stop_stream');
$bridge->sql(
	q{DELETE FROM noted WHERE id = 3; UPDATE noted SET v = 20 WHERE id = 2; INSERT INTO noted VALUES (4, 4);
	  UPDATE traded SET v = 3 - v; INSERT INTO traded VALUES (0, 0); INSERT INTO loose VALUES (1, '')});
$bridge->call('resync');
$bridge->call('start_stream');
$bridge->is_equal('tables with columns of their own are copied afresh');

my $notes   = 'SELECT id, note, twice FROM noted ORDER BY id';
my $serials = 'SELECT serial FROM traded WHERE id > 0 ORDER BY id';
is($mysql->sql($notes),   "1|of 1|2\n2|of 2|40\n4|new|8", 'old rows keep their values, and new ones get the default');
is($mysql->sql($serials), "1\n2",                         '... also where rows have traded a unique value');
is($mysql->sql('SELECT IFNULL(note, 0) FROM loose ORDER BY f, v IS NOT NULL, note'),
	"2\n0\n3\n3\n1", '... and where there is no key');
is($mysql->sql(q{SHOW TABLES WHERE Tables_in_shop RLIKE '^_cdc_bridge_(copy|old)'}), q{}, 'no scratch table is left');

$mysql->sql('UPDATE noted SET v = -v; DELETE FROM noted WHERE id = 4; UPDATE traded SET v = v + 10');
$bridge->sql(q{SELECT cdc_bridge.verify('s', repair => true)});
$bridge->is_equal('a repair makes them equal');
is($mysql->sql($notes),   "1|of 1|2\n2|of 2|40\n4|new|8", '... and keeps those values');
is($mysql->sql($serials), "1\n2",                         '... also beside a unique key');

# The copy cannot read the table while the source holds this lock.
my $holder = $bridge->session(AutoCommit => 0);
$bridge->call('stop_stream');
$bridge->call('resync', 'indexed');
$holder->do('LOCK TABLE indexed');
$bridge->call('start_stream');
$bridge->wait_until(q{SELECT state = 'copying' FROM cdc_bridge.table_status WHERE table_name::text ~ 'indexed'});
$mysql->sql('ALTER TABLE indexed ADD late INT; UPDATE indexed SET late = 5');
$holder->rollback;
$bridge->is_equal('a column is added during a copy');
is($mysql->sql('SELECT late FROM indexed'), 5, '... and is kept too');

$mysql->sql('SET GLOBAL max_allowed_packet = 65536');
$bridge->call($_) for qw(stop_stream start_stream);
$bridge->sql(q{INSERT INTO indexed (id, body) VALUES (2, repeat('\', 40000)), (3, '\')});
$bridge->sync;
is($mysql->sql(q{SELECT LENGTH(body), ASCII(body) FROM indexed WHERE id > 1 ORDER BY id}),
	"40000|92\n1|92", 'backslashes arrive also where a packet has no room to double them');

done_testing();
