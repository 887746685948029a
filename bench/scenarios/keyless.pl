# A table with an index and no key: each transaction inserts ten rows, updates one and deletes one.
use strict;
use warnings;

use Bench::Backlog   qw(drain_backlog);
use Bench::Workloads qw(transactions);

return sub {
	my ($rig) = @_;
	my $count = $rig->scaled(20_000);
	my $block = q{
		INSERT INTO readings SELECT i * 10 + g, g, md5(i::text) FROM generate_series(0, 9) g;
		UPDATE readings SET level = level + 1 WHERE moment = (i + 1) / 2 * 10;
		DELETE FROM readings WHERE moment = (i + 1) / 2 * 10 + 1 + i % 2};
	$rig->source->sql(
		'CREATE TABLE readings (moment int, level int, note varchar(40));
		 CREATE INDEX ON readings (moment); ALTER TABLE readings REPLICA IDENTITY FULL;
		 ALTER DATABASE src SET enable_seqscan = off');
	drain_backlog($rig, sub { transactions($rig->source, $count, $block) });
};
