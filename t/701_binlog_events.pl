# The events that a real server writes, and the ways in which a dump starts and ends.
use strict;
use warnings;

use Test::More;

use CdcBridge::Binlog qw(dumped logged position printed);
use CdcBridge::MySQL;
use CdcBridge::Poll qw(poll_until);
use CdcBridge::Unit qw(build_program run_program);

my $mysql = CdcBridge::MySQL->new(options =>
	  [qw(--binlog-row-metadata=FULL --loose-gtid-mode=ON --loose-enforce-gtid-consistency=ON)])
  ->start;
my $mariadb = $mysql->is_mariadb;

# Without the lines in which the two servers differ.
sub gist
{
	my @lines = @_;
	return join '; ', grep { !/^(?:at|gtid|map|begin|xa_start|heartbeat)\b/ } @lines;
}

sub logs
{
	my ($sql, $expected, $name) = @_;
	return is(gist(logged($mysql, $sql)), $expected, $name);
}

sub executed { return $mysql->sql($mariadb ? 'SELECT @@gtid_binlog_pos' : 'SELECT @@gtid_executed') }

$mysql->sql(
	q{CREATE TABLE t (id int PRIMARY KEY, v int); CREATE TABLE big (v longblob);
	  CREATE TABLE named (a varchar(9) COLLATE latin1_bin, e enum('x', 'y'), s set('p'), b blob,
	    c text, d text, f text, PRIMARY KEY (a(3), e)) CHARSET latin1});

logs('BEGIN; INSERT INTO t VALUES (1, NULL), (2, 2); UPDATE t SET v = 3 WHERE id = 1;
	  DELETE FROM t WHERE id = 2; COMMIT',
	'row t +1|NULL; row t +2|2; row t -1|NULL +1|3; row t -2|2; xid', 'rows come with their images');
is( (grep { /^map/ } logged($mysql, q{INSERT INTO named (a, e) VALUES ('a', 'y')}))[0],
	'map shop.named a/47 e/8/x/y s/8/p b/63 c/8 d/8 f/8',
	'a map has names, collations and labels');
logs('SET foreign_key_checks = 0; DELETE FROM t; TRUNCATE t',
	'row t unchecked -1|3; xid; truncate shop.t', 'foreign_key_checks is told');
logs(q{SET sql_mode = 'ANSI_QUOTES';
	  ALTER TABLE "t" /*!99999 DROP v, */ /*M!999999 DROP id, */ ADD KEY "k" ("v")},
	'alter shop.t; add_key k v/0', 'the sql_mode and skipped comments are heeded');
logs('BEGIN; INSERT INTO t VALUES (1, 1); SAVEPOINT `a b`; INSERT INTO t VALUES (2, 2); COMMIT',
	'row t +1|1; savepoint a b; row t +2|2; xid', 'a savepoint');
like(gist(logged($mysql, 'CREATE TABLE made SELECT 7 AS n')),
	qr/^create shop.made.*; row made [+]7; xid$/, 'CREATE TABLE ... SELECT');

my $xa = q{'g', 'b', 7};
logs("XA START $xa; INSERT INTO t VALUES (3, 3); XA END $xa; XA PREPARE $xa; XA \U$_\E $xa",
	"row t +3|3; xa_end g,b,7; prepare g,b,7; xa_$_ g,b,7", "XA with a $_")
  for qw(rollback commit);
logs("XA START $xa; DELETE FROM t WHERE id = 3; XA END $xa; XA COMMIT $xa ONE PHASE",
	'row t -3|3; ' . ($mariadb ? 'xid' : 'xa_end g,b,7; prepare g,b,7 one_phase'),
	'XA in one phase');

logs('SET binlog_format = STATEMENT, @n = 4; UPDATE t SET v = @n',
	'statement_data; dml shop.t; xid', 'statement format is told, with its table');
like(gist(logged($mysql, 'SET binlog_row_image = MINIMAL; UPDATE t SET v = 5')),
	qr/^error .* => binlog_row_image = FULL/, 'a partial image names the setting');

if ($mariadb)
{
	$mysql->sql('SET GLOBAL mysql56_temporal_format = OFF; CREATE TABLE old (v time(3))');
	like(gist(logged($mysql, 'INSERT INTO old VALUES (1)')),
		qr/^error .* => mysql56_temporal_format = ON; xid/, 'so does the old format for times');
	like(gist(logged($mysql, 'SET binlog_alter_two_phase = ON; ALTER TABLE made DROP n, ADD m int')),
		qr/^alter without_effect shop.made;.*; alter shop.made;/, 'ALTER in two phases counts once');
	$mysql->sql('SET gtid_domain_id = 9; DELETE FROM made');
}
else
{
	$mysql->sql(q{CREATE TABLE docs (v json); INSERT INTO docs VALUES (JSON_ARRAY(1, REPEAT('x', 99)))});
	like(
		gist(logged($mysql, q{SET binlog_row_value_options = PARTIAL_JSON;
		  UPDATE docs SET v = JSON_SET(v, '$[0]', 2)})),
		qr/^error .* => binlog_row_value_options/, 'so does partial JSON');
	for my $next ('AUTOMATIC', $mysql->version =~ /^8[.][012][.]/ ? () : 'AUTOMATIC:Tag_1')
	{
		my ($line) =
		  grep { /^gtid/ } logged($mysql, "SET gtid_next = '$next'; UPDATE t SET v = v + 1");
		my ($gtid, $before, $number, $time) = $line =~ /^gtid (\S+) clock=(\d+),(\d+) time=(\d+)/;
		is($mysql->sql("SELECT GTID_SUBSET('$gtid', \@\@gtid_executed)"), 1, "$next: the GTID");
		ok($before > 0 && $before < $number && $time >= $^T && $time <= time, "$next: the clocks");
	}
}

my $gtids = executed() =~ s/\n//gr;
is((printed('gtids', $gtids))[0], $gtids, 'a set prints as the server prints it');
$mysql->sql('INSERT INTO t VALUES (6, 6)');
is(gist(dumped($mysql, 'read', $gtids)), 'row t +6|6; xid', 'a dump starts after a set of GTIDs');

logs("SET GLOBAL binlog_checksum = NONE; INSERT INTO t VALUES (7, 7);
	  SET GLOBAL binlog_checksum = CRC32; INSERT INTO t VALUES (8, 8)",
	'row t +7|7; xid; row t +8|8; xid', 'files with and without checksums follow each other');
like(gist(dumped($mysql, 'damage', position($mysql))), qr/^error .*wrong checksum/, 'damage is found');

my $compress =
  $mariadb
  ? 'SET GLOBAL log_bin_compress = ON, GLOBAL log_bin_compress_min_len = 10'
  : 'SET binlog_transaction_compression = ON';
my @lines = logged($mysql, "$compress; INSERT INTO big VALUES (REPEAT('a', 999));
	BEGIN; INSERT INTO big VALUES (REPEAT('b', 300000)), ('c'); UPDATE big SET v = 'd' WHERE v = 'c';
	COMMIT; TRUNCATE big");
ok( gist(@lines) eq 'row big +' . '61' x 999 . '; xid; row big +' . '62' x 300_000
	  . '; row big +63; row big -63 +64; xid; truncate shop.big',
	'compressed events are expanded');
my ($file, $offset) = position($mysql);
cmp_ok($offset, '<', 100_000, 'and they were compressed');
like((grep { /^at/ } @lines)[-1], qr/^at $file:$offset /, 'the position is that of the server');
$mysql->sql('SET GLOBAL log_bin_compress = OFF') if $mariadb;
like((dumped($mysql, 'idle', $file, $offset))[-1], qr/^heartbeat $file:\d+$/, 'an idle server beats');

$mysql->sql(q{INSERT INTO big VALUES (REPEAT('e', 6000000));} x 5);
is(gist(dumped($mysql, 'unread', $file, $offset)), q{}, 'a dump with a full queue can be closed');
is_deeply(
	[ map { length } grep { /^row big [+]/ } dumped($mysql, 'read', $file, $offset) ],
	[ (12_000_009) x 5 ], 'events larger than the queue pass through it');

sub troubled
{
	my ($trouble, $name, @start) = @_;
	return like(gist(dumped($mysql, 'read', @start)), qr/^trouble $trouble:/, $name);
}

troubled(diverged => 'an offset past the end', $file, 2**31);
troubled(diverged => 'GTIDs past the end', executed() =~ s/\b(\d+)(?=,|:tag|$)/${1}000/gr);
$mysql->sql(q{CREATE USER plain IDENTIFIED BY 's3cret'; FLUSH BINARY LOGS});
like(gist(printed('read', $mysql->port, 'plain', $file, 4)), qr/^trouble privilege/, 'no privilege');
my ($newest) = position($mysql);
poll_until('the old files are purged',
	sub { $mysql->sql("PURGE BINARY LOGS TO '$newest'; SHOW BINARY LOGS") !~ /\n/ });
troubled(purged => 'a purged file', $file, 4);
troubled(purged => 'purged GTIDs', $gtids);

my $offsets = build_program('binlog_offsets', 'address,undefined', glob('src/mysql/binlog/*.c'), '-lz', '-lzstd');
is(run_program($offsets), "done\n", 'offsets past 4 GB are followed, and can be started at');

done_testing();
