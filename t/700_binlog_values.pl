# Every type at its edges: what the parser reads in the binlog equals what a SELECT returns.
use strict;
use warnings;

use Test::More;

use CdcBridge::Binlog qw(logged);
use CdcBridge::MySQL;

my $mysql  = CdcBridge::MySQL->new(options => ['--binlog-row-metadata=FULL'])->start;
my $tables = 0;

# The columns after the value show whether its length and the metadata were read right.
sub holds
{
	my ($type, $expression, @values) = @_;
	my $table = 't' . ++$tables;
	my $rows  = join ', ', map { "($_)" } @values, 'NULL';
	my @read  = map { /^row $table [+](.*)|^(error.*)/ ? $1 // $2 : () } logged(
		$mysql,
		"SET sql_mode = 'ALLOW_INVALID_DATES';
		 CREATE TABLE $table (id int AUTO_INCREMENT PRIMARY KEY, v $type NULL,
		   u tinyint unsigned DEFAULT 200, b binary(2) DEFAULT 'a');
		 INSERT INTO $table (v) VALUES $rows");
	my @stored = $mysql->rows("SELECT id, $expression, u, HEX(b) FROM $table ORDER BY id");
	for my $row (grep { defined $_->[1] && $type =~ /^(?:float|double)/ } @stored)
	{
		$row->[1] = sprintf '%.17g', $row->[1];
	}
	return is_deeply(
		\@read,
		[ map { join '|', map { $_ // 'NULL' } @{$_} } @stored ],
		substr $type, 0, 50);
}

sub quoted { my @texts = @_; return map { "'$_'" } @texts }

my $text = 'CONCAT(v)';
for my $type (map { ($_, "$_ unsigned") } qw(tinyint smallint mediumint int bigint))
{
	holds($type, $text, qw(0 1 -1 -1e30 1e30));
}
holds('float',  'CAST(v AS DOUBLE)', qw(0 0.1 -3.402823e38 1.17549e-38 1e-45));
holds('double', 'v',                 qw(0 0.1 -1.7976931348623157e308 5e-324));
for my $size ('1,0', '1,1', '9,0', '10,2', '18,9', '19,10', '30,30', '65,0', '65,30')
{
	holds("decimal($size)", $text, qw(0 1 -1 0.5 -0.000000001 1000000000 -1234567.0123456789),
		quoted(qw(1e70 -1e70)));
}
holds("bit($_)", 'CONCAT(v + 0)', 0, 1, 258, '~0') for 1, 8, 9, 63, 64;
holds('year', 'v + 0', 0, 1901, 2155);
holds('date', $text, quoted(qw(0000-00-00 2020-00-00 2021-02-31 0001-01-01 9999-12-31)));
for my $scale (0 .. 6)
{
	holds("time($scale)", 'CONCAT(CAST(v AS time(6)))',
		quoted(qw(0 838:59:59 -838:59:59 -00:00:00.000001 -00:00:00.01 -01:02:03.456789 1.1)));
	holds("datetime($scale)", q{DATE_FORMAT(v, '%Y-%m-%d %H:%i:%s.%f')},
		quoted('0000-00-00', '1000-01-01 00:00:00.000001', '9999-12-31 23:59:58.987654'));
	holds("timestamp($scale)", 'CAST(UNIX_TIMESTAMP(v) * 1000000 AS SIGNED)',
		quoted('0000-00-00', '1970-01-01 00:00:01.000001', '2038-01-19 03:14:06.987654'));
}
holds('enum(' . join(q{,}, quoted(map { "l$_" } 1 .. $_)) . ')', 'v + 0', 1, $_, q{'none'})
  for 2, 300;
holds('set(' . join(q{,}, quoted(map { "l$_" } 1 .. $_)) . ')',
	'CONCAT(v | 0)', 0, 1, "'l1,l$_'")
  for 2, 17, 33, 64;

my @strings = (quoted(q{}, 'a  ', 'é😀', 'a\0\0'), q{REPEAT('xy', 40000)});
holds($_, 'HEX(v)', @strings)
  for 'char(0)', 'char(10)', 'binary(10)', 'binary(255)', 'varchar(255)', 'varchar(256)',
  'varbinary(300)', qw(tinyblob blob mediumtext longblob),
  map { ("char(255) CHARSET $_", "text CHARSET $_") } qw(utf8mb4 utf16 sjis);
holds('geometry', 'HEX(v)', 'POINT(1, 2)', q{ST_GeomFromText('LINESTRING(0 0, 1 1)', 3857)});

if ($mysql->is_mariadb)
{
	holds('inet4', 'HEX(v)', quoted(qw(0.0.0.0 10.0.0.0 1.2.3.32)));
	holds('inet6', 'HEX(v)', quoted(qw(:: 2001:db8:: ::ffff:1.2.3.4)));
	holds('uuid', 'HEX(v)',
		quoted(qw(123e4567-e89b-12d3-a456-426614174000 123e4567-e89b-42d3-a456-000000000000)));
	holds("$_ COMPRESSED", 'HEX(v)', @strings) for 'varchar(255)', 'varchar(1000)', 'longblob';
	holds('json', 'HEX(v)', quoted('{"a":  1}'));
}
else
{
	my @numbers = qw(0 -32768 32767 65535 -2147483648 4294967295 -9223372036854775808
	  18446744073709551615 0.0 -0.0 1.0 0.1 1e14 1e15 1e16 1.5e300 1e-7 1e-15 1e-16 5e-324
	  1234567890123456.7 0.30000000000000004 1.7976931348623157e308);
	my $list = join q{,}, @numbers;
	holds(
		'json', $text,
		quoted(@numbers, qw(null true [] {} ""), "[$list]", '[' x 99 . ']' x 99),
		q{'{"b": [false, {"": null}], "aa": "é😀\\\\n\\\\u0000\\\\u001f\\\\"\\\\\\\\/"}'},
		"JSON_OBJECT('large', JSON_ARRAY(REPEAT('x', 70000), $list), 'n', 70000)",
		q{JSON_ARRAY(1.50, -0.001, 12345678901234567890123.4567890123, DATE '2020-01-02',
		  TIME '-838:59:58.5', TIMESTAMP '2020-01-02 03:04:05.678', x'00ff', b'101',
		  CAST(REPEAT('z', 130) AS BINARY))});
	holds('vector(2)', 'HEX(v)', q{TO_VECTOR('[1.5, -2]')}) if $mysql->version !~ /^8/;
}

done_testing();
