# verify and cutover from MySQL, the way back after a cutover in either direction, and both at once.
use strict;
use warnings;

use Test::More;

use CdcBridge::FromMySQL;

my $bridge = CdcBridge::FromMySQL->new;
my $mysql  = $bridge->mysql;
my $back   = $bridge->with(stream => 'back');

sub verdicts
{
	my ($arguments) = @_;
	return $bridge->sql(
		"SELECT table_name, missing, extra, different FROM cdc_bridge.verify('s'$arguments) ORDER BY 1");
}

$mysql->sql(
	q{CREATE TABLE buyer (id int AUTO_INCREMENT PRIMARY KEY, mail varchar(20) NOT NULL DEFAULT 'it''s', UNIQUE (mail),
	    since timestamp(3) NULL DEFAULT CURRENT_TIMESTAMP(3), flags bit(4) DEFAULT b'11');
	  CREATE TABLE sale (id bigint unsigned AUTO_INCREMENT PRIMARY KEY, buyer int, total decimal(6,2) DEFAULT 1.5,
	    FOREIGN KEY (buyer) REFERENCES buyer (id) ON DELETE CASCADE);
	  CREATE TABLE log (n int); CREATE VIEW mails AS SELECT mail FROM buyer;
	  INSERT INTO buyer (mail) VALUES ('a'), ('b'), ('c'), ('d'); DELETE FROM buyer WHERE id = 4;
	  INSERT INTO sale (buyer) VALUES (1), (2); INSERT INTO log VALUES (1), (1);
	  CREATE PROCEDURE churn() LOOP
	    UPDATE sale SET total = (total + 1) % 100 WHERE id = 1; INSERT INTO log VALUES (2); DO SLEEP(0.002);
	  END LOOP});
$bridge->create_stream(options => { target_schema => 'public' })->sync;

my $writer = $mysql->session;
$writer->do('CALL churn()', { mariadb_async => 1 });
is(verdicts(q{}), "buyer|0|0|0\nlog|0|0|0\nsale|0|0|0", 'verify finds nothing while MySQL is written');
$bridge->sql(
	q{DELETE FROM buyer WHERE id = 1; INSERT INTO buyer (id) VALUES (9); UPDATE buyer SET mail = 'B' WHERE id = 2;
	  INSERT INTO log VALUES (1)});
is(verdicts(', repair => true'), "buyer|1|1|1\nlog|0|1|0\nsale|0|0|0", 'it finds each kind of difference');
is(verdicts(q{, 'Buyer'}), 'buyer|0|0|0', 'and repairs them');
like($bridge->error(q{SELECT cdc_bridge.cutover('s')}), qr/while its source is being written/, 'cutover refuses meanwhile');
$mysql->sql("KILL $writer->{mariadb_thread_id}");
ok(!eval { $writer->mariadb_async_result }, 'the writes have stopped');

my $items = $bridge->sql(q{SELECT outcome, object FROM cdc_bridge.cutover('s')});
like($items, qr/^not_carried_over[|]view mails$/m, 'cutover lists what it leaves out');
unlike($items, qr/^not_carried_over[|](?:default|sequence|foreign)/m, 'and that is no default, sequence or foreign key');
is($bridge->status->{state}, 'cut_over', 'the stream has ended');

$back->create_stream(direction => 'to_mysql', tables => [qw(sale log)], options => { copy => 0 });
is($bridge->sql('INSERT INTO buyer DEFAULT VALUES RETURNING id, mail, since IS NULL, flags'),
	"5|it's|f|0011", 'ids go on from where MySQL was, with its defaults');
is($bridge->sql('INSERT INTO sale (buyer) VALUES (3) RETURNING id, total'), '3|1.50', 'unsigned ones too');
like($bridge->error(q{INSERT INTO buyer (mail) VALUES ('a')}), qr/23505/, 'unique keys hold');
like($bridge->error('UPDATE buyer SET mail = NULL'),           qr/23502/, 'NOT NULL holds');
$bridge->sql('DELETE FROM buyer WHERE id = 1');
$back->sync;
is($mysql->sql('SELECT id FROM sale ORDER BY id'), "2\n3", "foreign keys act, and the way back leads onto MySQL's own tables");

$bridge->reset;
$bridge->sql(
	q{CREATE TYPE mood AS ENUM ('up', 'down');
	  CREATE TABLE thing (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, ok boolean, at timestamptz(3), n numeric,
	    u uuid UNIQUE, tags text[], m mood, j jsonb, t time, twice int GENERATED ALWAYS AS (id * 2) STORED);
	  CREATE TABLE part (id int PRIMARY KEY, v text) PARTITION BY RANGE (id);
	  CREATE TABLE part_low PARTITION OF part FOR VALUES FROM (0) TO (10);
	  CREATE TABLE part_high PARTITION OF part DEFAULT;
	  INSERT INTO thing (ok) VALUES (true); INSERT INTO part VALUES (1, 'a'), (2, 'b')});
$bridge->create_stream(direction => 'to_mysql')->sync->sql(q{SELECT cdc_bridge.cutover('s')});
$back->create_stream(options => { copy => 0, target_schema => 'public' });
$mysql->sql(
	q{INSERT INTO thing VALUES (2, 0, '2024-01-01 10:00:00.5', 1.5, 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11',
	    '[["a b", null]]', 'down', '{"a": 1}', '10:00:00', 4);
	  DELETE FROM thing WHERE id = 1; UPDATE part SET id = 20 WHERE id = 2; UPDATE part SET v = 'c' WHERE id = 1});
is($back->sync->sql(q{SET timezone = 'UTC'; TABLE thing; TABLE part ORDER BY id}),
	qq{2|f|2024-01-01 10:00:00.5+00|1.5|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|{{"a b",NULL}}|down|{"a": 1}|10:00:00|4\n1|c\n20|b},
	"the way back leads onto PostgreSQL's own tables and types");
$back->sql(q{SELECT cdc_bridge.cutover('back')});
is($bridge->sql('INSERT INTO thing DEFAULT VALUES RETURNING id'), 3, 'and their sequences are set');

$bridge->reset->sql('CREATE TABLE both_ways (id int PRIMARY KEY, n int)');
$bridge->create_stream(direction => 'to_mysql')->sync;
$back->create_stream(options => { copy => 0, target_schema => 'public' })->sync;
$bridge->sql('INSERT INTO both_ways VALUES (1, 1)');
$mysql->sql('INSERT INTO both_ways VALUES (2, 2)');
$_->sync for $bridge, $back, $bridge, $back;
is($mysql->sql('SELECT sum(n) FROM both_ways') . $bridge->sql('SELECT sum(n) FROM both_ways'), '33', 'streams in both directions');
is($bridge->sql('SELECT inserts FROM cdc_bridge.table_status'), "1\n1", 'send nothing back');

my $origins = q{SELECT count(DISTINCT split_part(roname, '_', 5)) FROM pg_replication_origin};
is($bridge->sql($origins), 1, 'the streams that have ended have left no origin');
$bridge->call('stop_stream');
$mysql->sql('INSERT INTO both_ways VALUES (3, 3)');
$back->sync->call('drop_stream');
is($bridge->sql($origins), 0, 'nor does drop_stream');
$mysql->sql('UPDATE both_ways SET n = 4 WHERE id = 3');
$bridge->call('start_stream');
$bridge->sync;
is($mysql->sql('SELECT n FROM both_ways WHERE id = 3'), 4, 'and its rows are still not sent back');

my $other = $back->with(database => 'other', mysql_database => 'other')->reset;
$_->create_stream(exclude => ['both_ways'])->sync for $other, $back;
$bridge->sql('DROP EXTENSION cdc_bridge');
is($bridge->sql($origins), 1, "DROP EXTENSION takes its own database's");
$bridge->sql('DROP DATABASE other WITH (FORCE)');
is($bridge->sql($origins), 0, 'and so does DROP DATABASE');

done_testing();
