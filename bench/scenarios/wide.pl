# Rows of 5 kB, with JSON and text that is stored out of line: each is inserted, and one updated.
use strict;
use warnings;

use Bench::Backlog   qw(drain_backlog);
use Bench::Workloads qw(transactions);

return sub {
	my ($rig) = @_;
	my $count = $rig->scaled(15_000);
	my $block = q{
		INSERT INTO documents
		SELECT i, 0, now(), jsonb_object_agg('key' || g, ARRAY[g, i]) FILTER (WHERE g <= 40),
		       string_agg(md5((i * g)::text), ' ')
		FROM generate_series(1, 128) g;
		UPDATE documents SET version = version + 1 WHERE id = (SELECT 1 + floor(random() * i)::int)};
	$rig->source->sql(
		'CREATE TABLE documents (id int PRIMARY KEY, version int, saved timestamptz, meta jsonb, body text)');
	drain_backlog($rig, sub { transactions($rig->source, $count, $block) });
};
