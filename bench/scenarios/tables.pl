# Small transactions spread over 500 tables.
use strict;
use warnings;

use Bench::Backlog   qw(drain_backlog);
use Bench::Workloads qw(numbered_tables transactions);

return sub {
	my ($rig) = @_;
	my ($tables, $count) = map { $rig->scaled($_) } 500, 50_000;
	my $block = qq{
		EXECUTE format('INSERT INTO t%s VALUES (%s, 0, %L)', 1 + i % $tables, 10 + i, md5(i::text));
		EXECUTE format('UPDATE t%s SET n = n + 1 WHERE id = %s', 1 + floor(random() * $tables), 1 + i % 10)};
	numbered_tables($rig->source, $tables);
	drain_backlog($rig, sub { transactions($rig->source, $count, $block) });
};
