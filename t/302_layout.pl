# Tables at MySQL's limits get a layout that takes their largest rows, or are refused.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Schema qw(findings target_columns target_indexes);

my $bridge = CdcBridge::Fixture->new;

sub columns
{
	my ($prefix, $count, $definition) = @_;
	return join q{, }, map { "$prefix$_ $definition" } 1 .. $count;
}

sub text_of
{
	my ($type, $length) = @_;
	return "$type DEFAULT repeat('😀', $length)";
}

my %tables = (
	long_row  => columns('c', 20, text_of('varchar(1000)', 1000)),
	full_page => columns('c', 150, text_of('varchar(63)', 63)) . ', d' . text_of(' varchar(10)', 10),
	inline    => columns('c', 195, text_of('text', 10)),
	uuids     => columns('c', 100, 'uuid DEFAULT gen_random_uuid()'),
	most      => columns('c', 1016, 'int DEFAULT 1'),
	numbers   => 'a numeric(5,-3) DEFAULT 99999000, b numeric(2,5) DEFAULT 0.00099,
		c numeric(40,35) DEFAULT -0.5, d numeric(64,-2) DEFAULT -1e65, e numeric(65,30)',
	accents => 'ano int DEFAULT 1, año int DEFAULT 2');
$bridge->sql("CREATE TABLE $_ (id int PRIMARY KEY, $tables{$_}); INSERT INTO $_ VALUES (1)")
  for sort keys %tables;
$bridge->sql(
	q{CREATE TABLE shared_key (n int, code varchar(10), a text, b bytea, j jsonb, note text,
	    PRIMARY KEY (n, code, a, b, j));
	  INSERT INTO shared_key VALUES (1, 'x', repeat('😀', 252), '\x00', '{"a": 1}');
	  CREATE TABLE indexed (id int PRIMARY KEY, code text NOT NULL, a varchar(700), b varchar(700),
	    j jsonb, n int);
	  CREATE UNIQUE INDEX by_code ON indexed (code);
	  ALTER TABLE indexed REPLICA IDENTITY USING INDEX by_code;
	  CREATE INDEX both_long ON indexed (a, b); CREATE UNIQUE INDEX "by n" ON indexed (n DESC, j);
	  CREATE INDEX repeated ON indexed (a, b); CREATE INDEX partial ON indexed (n) WHERE n > 0;
	  CREATE INDEX computed ON indexed (lower(a)); CREATE INDEX hashed ON indexed USING hash (n);
	  CREATE TABLE keyless (j jsonb, line text, n int); ALTER TABLE keyless REPLICA IDENTITY FULL;}
	  . join q{;}, map { "CREATE INDEX ON most (c$_)" } 1 .. 70);
$bridge->create_stream->is_equal('the largest rows arrive');

like(
	target_columns($bridge, 'long_row'),
	qr/c16 varchar\(1000\), c17 text,/,
	'text is VARCHAR while the row has room');
is( target_columns($bridge, 'numbers'),
	'id int not null, a decimal(8,0), b decimal(5,5), c varchar(43), d varchar(69), e decimal(65,30)',
	'numeric is DECIMAL where one holds it');
is( target_columns($bridge, 'shared_key') =~ s/ not null//gr,
	'n int, code varchar(10), a varchar(252), b varbinary(1008), j varchar(252), note longtext',
	'the long parts of a key share what the short ones leave');
is( target_indexes($bridge, 'indexed'),
	'both_long(a:384,b:384) by_n(n) indexed_pkey(id)',
	'plain indexes are carried over, once each, as far as MySQL can');
is(target_indexes($bridge, 'keyless'), 'row_lookup(line:191,n)', 'a keyless table can find rows');
is(scalar(split / /, target_indexes($bridge, 'most')), 63, 'indexes stop at the limit');

my $before = target_columns($bridge, 'long_row');
$bridge->sql('ALTER TABLE long_row ADD late varchar(500)');
$bridge->is_equal('a column is added to a full row', only => ['long_row']);
is(target_columns($bridge, 'long_row'), "$before, late text", 'and the others keep their types');

$bridge->reset->sql('CREATE TABLE wide (id serial PRIMARY KEY, ' . columns('c', 500, 'text') . ')');
$bridge->sql(q{INSERT INTO wide (c1, c500) VALUES ('first', repeat('last', 5000))});
like(findings($bridge), qr/^warning: .*may refuse a row as too large[^\n]*\z/, 'more text than a page may hold');
$bridge->mysql->sql(q{CREATE USER plain IDENTIFIED BY 'x'; GRANT ALL ON shop.* TO plain});
my $plain = $bridge->url(user => 'plain', password => 'x');
$bridge->mysql->sql($_) for findings($bridge, url => $plain) =~ /(GRANT SESSION.*);/;
$bridge->create_stream(url => $plain)->is_equal('is copied, after any grant that the check asks for');
$bridge->sql(q{ALTER TABLE wide ADD more text DEFAULT 'x'; CREATE INDEX ON wide (c2); UPDATE wide SET c2 = 'y'});
$bridge->is_equal('and altered');
$bridge->sql('UPDATE wide SET ' . columns('c', 500, q{= repeat('x', 40)}));
like($bridge->wait_for_failure, qr/Row size too large/, 'a row that does not fit stops the stream');
$bridge->sql('DELETE FROM wide');
$bridge->call('resync', 'wide');
is($bridge->sql(q{SELECT * FROM cdc_bridge.cutover('s') WHERE outcome <> 'done'}), q{}, 'it can be cut over');

$bridge->reset;
for (
	[ 't', columns('c', 1018, 'int'), qr/1018 columns.*exclude_columns/ ],
	[ 't', columns('c' x 55, 1000, 'int'), qr/names of its columns are too long/ ],
	[   't', columns('c', 17, 'int') . ', PRIMARY KEY (' . columns('c', 17, q{}) . ')',
		qr/key has 17 columns/ ],
	[ 't',             q{},                qr/no column to stream/ ],
	[ 't',             'a int, "A" int',   qr/"a" and "A" would have the same name.*set_column/ ],
	[ 't',             '"é" int, "É" int', qr/would have the same name/ ],
	[ 't',             '"a " int',         qr/ends in a space.*set_column/ ],
	[ 't',             '"😀" int',         qr/character that MySQL refuses/ ],
	[ 't',             'db_row_id int',    qr/reserved by InnoDB/ ],
	[ '_cdc_bridge_x', 'a int',            qr/reserved prefix.*add_table/ ],
	[ '"' . '-' x 60 . '"', 'a int',       qr/too long for the name of MySQL's file/ ],
	[ 'sales.' . 'x' x 60,  'a int',       qr/longer than MySQL's 64 characters/ ])
{
	my ($table, $columns, $expected) = @{$_};
	$bridge->sql("CREATE SCHEMA IF NOT EXISTS sales; CREATE TABLE $table ($columns)");
	like(findings($bridge), qr/^error: cannot stream table .*$expected/, "refused: $expected");
	$bridge->sql("DROP TABLE $table");
}

$bridge->sql('CREATE TABLE "t " (a int PRIMARY KEY, "A" int); INSERT INTO "t " VALUES (1, 2)');
$bridge->create_stream(start => 'false');
$bridge->call('add_table', '"t "', 'another_name');
$bridge->call('set_column', '"t "', '"A"', 'b');
$bridge->call('start_stream');
is($bridge->sync->mysql->sql('SELECT a, b FROM another_name'), '1|2', 'a draft takes other names');

done_testing;
