# After a cutover from MySQL, defaults are exact, and MySQL's own types take their values back.
use strict;
use warnings;

use Test::More;

use CdcBridge::FromMySQL;

my $bridge = CdcBridge::FromMySQL->new;
my $mysql  = $bridge->mysql;
my $back   = $bridge->with(stream => 'back');

# information_schema shows these as a?, ? and 0.123457.
my $defaults = q{mark varchar(5) NOT NULL DEFAULT 'a😀', face enum('x', '😀') NOT NULL DEFAULT '😀',
  ratio float NOT NULL DEFAULT 0.1234567, zero float NOT NULL DEFAULT 0, ask varchar(5) DEFAULT 'why?',
  path varchar(5) DEFAULT 'a\\\\b', raw varbinary(2) DEFAULT 'a'};
$mysql->sql(
	qq{SET sql_mode = '';
	   CREATE TABLE filled (id int PRIMARY KEY, $defaults) CHARSET utf8mb4; INSERT INTO filled (id) VALUES (1);
	   CREATE TABLE bare (id int PRIMARY KEY, $defaults) CHARSET utf8mb4;
	   CREATE TABLE shift (span time(2) PRIMARY KEY, n int, flags bit(5), wide bit(64), twice int AS (n * 2));
	   INSERT INTO shift (span, n, flags) VALUES ('-100:00:00.5', 1, b'101'), ('838:59:59', 2, 0), ('-00:00:01', 3, 0)});
$bridge->create_stream(options => { target_schema => 'public' })->sync;

my $left = $bridge->sql(q{SELECT object, detail FROM cdc_bridge.cutover('s') WHERE outcome = 'not_carried_over'});
$bridge->sql('INSERT INTO filled (id) VALUES (2)');
is($bridge->sql(q{SELECT mark, face, ratio, zero, ask, path FROM filled WHERE id = 2}),
	$bridge->sql(q{SELECT mark, face, ratio, zero, ask, path FROM filled WHERE id = 1}),
	'a new row gets the defaults that MySQL gave');
is($bridge->sql(q{INSERT INTO bare (id, mark, face, ratio) VALUES (1, '', '', 0) RETURNING zero, ask, path}),
	'0|why?|a\b', 'an empty table has those that MySQL tells exactly');
like($left, qr/^default of bare[.]$_[|].*has no row/m, "and the default of $_ is listed, with the reason") for qw(mark face ratio);
like($left, qr/^default of filled[.]raw[|]bytes, and expressions/m, 'so is one of bytes');

my ($refusal) = $bridge->rows(q{SELECT * FROM cdc_bridge.check_stream($1, '{shift}', options => '{"copy": false}')}, $mysql->url);
like($refusal->{hint}, qr/exclude_columns/, 'a generated column can be left to MySQL');
$back->create_stream(direction => 'to_mysql', tables => ['shift'], options => { copy => 0, exclude_columns => 'shift.twice' });
$bridge->sql(
	q{UPDATE shift SET n = 5, wide = (-1)::bit(64) WHERE n = 1; DELETE FROM shift WHERE n > 1 AND n < 5;
	  INSERT INTO shift (span, n, flags) VALUES ('1 day -00:00:00.25', 6, '10000'), ('0', 7, '00001'), ('-0.5 s', 8, NULL)});
$back->sync;
is($mysql->sql('SELECT span, twice, flags + 0, wide + 0 FROM shift ORDER BY n'),
	"-100:00:00.50|10|5|18446744073709551615\n23:59:59.75|12|16|NULL\n00:00:00.00|14|1|NULL\n-00:00:00.50|16|NULL|NULL",
	'intervals return to TIME, and bit strings to BIT');
is($bridge->sql(q{SELECT missing + extra + different FROM cdc_bridge.verify('back')}), 0, 'and verify agrees');

$bridge->sql('ALTER TABLE shift ADD spare interval');
$back->wait_for_failure;
$mysql->sql('ALTER TABLE shift ADD spare time');
$back->call(set_column => 'shift', 'spare', undef, undef, 'nearest');
$bridge->sql(
	q{INSERT INTO shift (span, n, spare) VALUES ('10 s', 10, '839 hours'), ('11 s', 11, '-2147483648 days'),
	    ('12 s', 12, '1 month'), ('13 s', 13, '-1.5 s'), ('14 s', 14, '838:59:59')});
$back->sync;
is($mysql->sql('SELECT spare FROM shift WHERE n >= 10 ORDER BY n'),
	"838:59:59\n-838:59:59\nNULL\n-00:00:02\n838:59:59", 'what TIME cannot hold is an unfit value');
is($bridge->sql('SELECT count(*) FROM cdc_bridge.rejected_rows'), 4, 'and is on record');

done_testing();
