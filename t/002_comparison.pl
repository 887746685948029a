# The comparison that all other tests rest on accepts equal tables and sees small differences.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

$bridge->sql(
	q{CREATE TABLE t (ok bool, n numeric, r real, d float8, c char(4), "té" text, b bytea,
	                  tz timestamptz, j jsonb, a int[]);
	  INSERT INTO t SELECT true, 10, 0.1, 1e300, 'a', 'é😀', '\x00ff', '2024-01-01 09:00:10+09',
	                       '{"b": 1.50, "a": "é"}', '{1,NULL}' FROM generate_series(1, 2);
	  INSERT INTO t DEFAULT VALUES});
$mysql->sql(
	q{CREATE TABLE good (ok tinyint, n decimal(65,30), r float, d double, c varchar(4), `té` text,
	                     b blob, tz datetime(6), j json, a json) CHARACTER SET utf8mb4;
	  INSERT INTO good VALUES (1, 10, 0.1, 1e300, 'a   ', 'é😀', x'00ff', '2024-01-01 00:00:10',
	                           '{"a":"é","b":1.5}', '[1,null]');
	  INSERT INTO good SELECT * FROM good;
	  INSERT INTO good () VALUES ();
	  CREATE TABLE t LIKE good});

sub differences_after
{
	my ($damage, @options) = @_;
	$mysql->sql("DELETE FROM t; INSERT INTO t SELECT * FROM good; $damage");
	return join "\n", $bridge->differences(@options);
}

my @changes = (
	'ok = 0', 'n = 1', 'n = 10.000000000000000000000000000001', 'r = 0.10000001',
	'd = 1.0000000000000002e300', q{c = ' a'}, q{`té` = 'é😀 '}, q{`té` = 'É😀'}, q{b = x'00ff00'},
	q{tz = '2024-01-01 00:00:10.000001'}, q{j = '{"a":"é","b":"1.5"}'}, q{a = '[null,1]'});
my @damages = (
	(map { "UPDATE t SET $_ WHERE ok LIMIT 1" } @changes),
	q{UPDATE t SET `té` = '' WHERE ok IS NULL},
	'DELETE FROM t WHERE ok LIMIT 1',
	'INSERT INTO t () VALUES ()');

for my $checksum (0, 1)
{
	is(differences_after('DO 0', checksum => $checksum), q{}, "equal tables, checksum $checksum");
	like(differences_after($_, checksum => $checksum), qr/^t: 1 rows only in/, $_) for @damages;
}

$mysql->crash->start;
like(differences_after('DROP TABLE t'), qr/doesn't exist/, 'a missing table is a difference');

done_testing();
