# Following a hint loses nothing that the target holds: no value, attribute, collation or order.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

sub definition
{
	my ($table, $column) = @_;
	return ($mysql->sql("SHOW CREATE TABLE $table") =~ /^  `$column` (.*?),?$/m)[0];
}

sub follow_hint
{
	$bridge->wait_for_failure;
	my $hint = $bridge->status->{hint};
	my ($there, $here) = $hint =~ /\A(?:At the target|Run this on MySQL): (.*); [Tt]hen here: (.*)/s;
	$mysql->sql($there) if defined $there;
	$bridge->sql($here // $hint);
	return $bridge->sync;
}

$bridge->sql(join q{}, map { "CREATE TABLE $_ (id int PRIMARY KEY, v int);" } qw(place rounded computed extra seen));
$bridge->sql('CREATE TABLE worded (k text PRIMARY KEY)');
$mysql->sql(
	q{CREATE TABLE place (id INT PRIMARY KEY, v POINT NOT NULL, v_old INT, SPATIAL KEY (v));
	  INSERT INTO place VALUES (1, POINT(1, 2), 3);
	  CREATE TABLE rounded (id INT PRIMARY KEY, v FLOAT(7,2)); INSERT INTO rounded VALUES (1, 1.25);
	  CREATE TABLE computed (id INT PRIMARY KEY, v INT AS (id + 1) STORED); INSERT INTO computed (id) VALUES (1);
	  CREATE TABLE extra (id INT PRIMARY KEY, v INT, x VARCHAR(9) CHARACTER SET utf8mb4 NOT NULL COMMENT 'mine');
	  INSERT INTO extra VALUES (1, 1, '日本');
	  CREATE TABLE worded (k VARCHAR(9) PRIMARY KEY DEFAULT 'a b' COMMENT 'key');
	  CREATE VIEW seen AS SELECT 1 AS id, 2 AS v});
my $findings = q{SELECT hint FROM cdc_bridge.check_stream($1) WHERE hint LIKE 'At the target%'};
$mysql->sql($_->{hint} =~ /\AAt the target: (.*?);/) for $bridge->rows($findings, $bridge->url);
is_deeply([ $bridge->rows($findings, $bridge->url) ], [], 'the hints of check_stream mend every table');
is($mysql->sql('SELECT ST_AsText(v_old2), v_old FROM place'), 'POINT(1 2)|3', 'a geometry is kept');
is($mysql->sql('SELECT v_old FROM rounded'),                  '1.25',         'a fraction is kept');
is($mysql->sql('SELECT v_old FROM computed'),                 '2',            'a generated column is kept');
is($mysql->sql('SELECT v FROM seen_old'),                     '2',            'a view is kept');
is($mysql->sql('SELECT x FROM extra'),                        '日本',         'a character set is kept');
like(definition(extra  => 'x'), qr/DEFAULT NULL COMMENT 'mine'/,               '... and a comment');
like(definition(worded => 'k'), qr/_bin NOT NULL DEFAULT 'a b' COMMENT 'key'/, 'a key keeps its attributes');

my $invisible = $mysql->version !~ /^8[.]0[.](1|2[012])/ ? 'INVISIBLE' : q{};
$bridge->reset->sql(
	'CREATE TABLE t (id bigint PRIMARY KEY, n int, at timestamp, name varchar(20), price numeric, note text);
	 CREATE TABLE ours (id int PRIMARY KEY, big numeric, f float8); INSERT INTO ours VALUES (1, 9, 9), (2, 100, 100)');
$mysql->sql(
	qq{CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n TINYINT NOT NULL DEFAULT -5 $invisible COMMENT 'a, ''b''',
	     at DATETIME DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP,
	     name VARCHAR(3) CHARACTER SET utf8mb4 COLLATE utf8mb4_spanish_ci DEFAULT 'x',
	     price DECIMAL(6,4) DEFAULT 1.5 CHECK (price >= 0), note VARCHAR(3) DEFAULT 'no')});
$bridge->create_stream->sync;

# The value, and what the column's definition must be after the hint.
my $now   = qr/current_timestamp\(6\)/i;
my @unfit = (
	[ id    => '5e9',                     qr/^bigint.* NOT NULL AUTO_INCREMENT/ ],
	[ n     => '300',                     qr/^int.* NOT NULL(?=.*$invisible).* DEFAULT '?-5.* COMMENT 'a, ''b'''/ ],
	[ at    => q{'2020-01-01 0:00:00.5'}, qr/^datetime\(6\) DEFAULT $now ON UPDATE $now/ ],
	[ name  => q{'longer'},               qr/^varchar\(20\).* utf8mb4_spanish_ci DEFAULT 'x'/ ],
	[ price => '123456',                  qr/^decimal\(65,30\) DEFAULT '?1.5/ ],
	[ note  => q{'longer'},               qr/^longtext.* DEFAULT .*'no'/ ]);
$bridge->sql('INSERT INTO t VALUES (1, 1)');
for my $case (@unfit)
{
	my ($column, $value, $expected) = @{$case};
	$bridge->sql("UPDATE t SET $column = $value");
	follow_hint();
	like(definition(t => $column), $expected, "$column is widened, and keeps its attributes");
}
like($mysql->sql('SHOW CREATE TABLE t'), qr/CHECK \(+`price` >= 0/, 'a check is kept');

my $name = definition(t => 'name');
$bridge->sql('ALTER TABLE t RENAME name TO label');
follow_hint();
is(definition(t => 'label'), $name, 'a renamed column stays as it was');
$bridge->sql('ALTER TABLE t ALTER label TYPE varchar(30), ALTER label SET NOT NULL');
follow_hint();
like(definition(t => 'label'), qr/^varchar\(30\).* utf8mb4_spanish_ci NOT NULL DEFAULT 'x'/, 'so does an altered one');
is($mysql->sql('SELECT id, n, label, note FROM t'), '5000000000|300|longer|longer', 'the values have arrived');

$bridge->sql('INSERT INTO ours VALUES (3, -1e40, 1)');
follow_hint();
$bridge->is_equal('a number that is too large arrives after the hint', only => ['ours']);
$bridge->sql(q{INSERT INTO ours VALUES (4, 1, 'NaN')});
follow_hint();
is($mysql->sql('SELECT MAX(big) = 100, MAX(f) FROM ours'), '1|100', 'numbers stay numbers');
like($bridge->wait_until('SELECT r::text FROM cdc_bridge.rejected_rows r'), qr/NaN/, 'a NaN is on record');

$mysql->sql('ALTER TABLE ours ADD mine INT, MODIFY id TINYINT NOT NULL');
$bridge->sql('INSERT INTO ours VALUES (300, 1, 1)');
follow_hint();
is($mysql->sql('SELECT MAX(id) FROM ours'), 300, 'a column of our table that someone has narrowed is widened again');

$bridge->reset->sql(
	q{CREATE TYPE pair AS (a int[]);
	  CREATE TABLE arrays (id int PRIMARY KEY, flat int[], nested pair[], vector int2vector);
	  INSERT INTO arrays VALUES (1, '{1,2}', ARRAY[ROW('{3}')::pair], '1 2')});
$bridge->create_stream->sync;
for my $case ([ flat => q{'[0:1]={1,2}'} ], [ nested => q{ARRAY[ROW('[1:1][5:5]={{3}}')::pair]} ])
{
	my ($column, $value) = @{$case};
	$bridge->sql("UPDATE arrays SET $column = $value");
	like($bridge->wait_for_failure, qr/"$column".*does not start at 1/, "$column: a lower bound stops the stream");
	follow_hint();
	is($mysql->sql("SELECT $column FROM arrays"), $bridge->sql("SELECT $column FROM arrays"), '... and the hint keeps it');
}

done_testing();
