# A partition's rows are deleted by its bounds only where MySQL reads them as PostgreSQL does.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Schema qw(follows);

my $bridge = CdcBridge::Fixture->new;

# SQL for a table with a numbered partition for each of the bounds.
sub split_by
{
	my ($table, $columns, $key, $rows, @bounds) = @_;
	my $number = 0;
	return "CREATE TABLE $table ($columns) PARTITION BY $key;"
	  . join(q{}, map { "CREATE TABLE ${table}_" . ++$number . " PARTITION OF $table $_;" } @bounds)
	  . "INSERT INTO $table $rows;";
}

my $grid = 'SELECT nullif(a, 4), nullif(b, 4) FROM generate_series(0, 4) a, generate_series(0, 4) b';
follows(
	$bridge,
	join(
		q{},
		q{CREATE TYPE size AS ENUM ('s', 'S', 'l');},
		split_by(
			'words', 'v text', 'LIST (v)',
			q{VALUES ('a'), ('A'), ('a '), ('á'), ('it''s \'), (NULL), ('z')},
			q{FOR VALUES IN ('a', 'it''s \')}, q{FOR VALUES IN ('A', NULL)}, 'DEFAULT'),
		split_by(
			'grid', 'a int, b int', 'RANGE (a, b)', $grid,
			'FOR VALUES FROM (0, 2) TO (2, 1)', 'FOR VALUES FROM (2, 3) TO (3, MAXVALUE)', 'DEFAULT'),
		split_by(
			'exact', 'v numeric(40,20)', 'RANGE (v)', 'VALUES (1), (1 + 1e-20), (1 + 2e-20)',
			'FOR VALUES FROM (0) TO (1.00000000000000000001)', 'DEFAULT'),
		split_by(
			'moments', 'v timestamptz', 'RANGE (v)',
			q{VALUES ('2023-12-31 14:59:59.999999+00'), ('2023-12-31 15:00+00')},
			q{FOR VALUES FROM (MINVALUE) TO ('2024-01-01 00:00+09')}, 'DEFAULT'),
		split_by(
			'ids', 'v uuid', 'RANGE (v)', 'SELECT md5(g::text)::uuid FROM generate_series(1, 50) g',
			q{FOR VALUES FROM (MINVALUE) TO ('A0000000-0000-0000-0000-000000000000')}, 'DEFAULT'),
		split_by(
			'sizes', 'v size', 'LIST (v)', q{VALUES ('s'), ('S'), ('l')},
			q{FOR VALUES IN ('s')}, 'DEFAULT'),
		split_by(
			'ordered', 'v size', 'RANGE (v)', q{VALUES ('s'), ('S'), ('l')},
			q{FOR VALUES FROM ('s') TO ('l')}, 'DEFAULT'),
		split_by(
			'computed', 'v int', 'LIST ((v % 2))', 'VALUES (0), (1), (2)',
			'FOR VALUES IN (0)', 'DEFAULT'),
		split_by(
			'endless', 'v date', 'RANGE (v)', q{VALUES ('2020-01-01'), ('2030-01-01')},
			q{FOR VALUES FROM ('2025-01-01') TO ('infinity')}, 'DEFAULT'),
		q{CREATE TABLE deep (a int, b int) PARTITION BY LIST (a);
		  CREATE TABLE deep_rest PARTITION OF deep DEFAULT;
		  CREATE TABLE deep_1 (b int, a int) PARTITION BY RANGE (b);
		  CREATE TABLE deep_1_low PARTITION OF deep_1 FOR VALUES FROM (0) TO (2);
		  CREATE TABLE deep_1_rest PARTITION OF deep_1 DEFAULT;
		  ALTER TABLE deep ATTACH PARTITION deep_1 FOR VALUES IN (1);},
		"INSERT INTO deep $grid"),
	[ 'a list of text',      'TRUNCATE words_1',    copies => 0 ],
	[ 'a default partition', 'TRUNCATE words_3',    copies => 0 ],
	[ 'a list with NULL',    'DROP TABLE words_2',  copies => 0 ],
	[ 'two columns',         'DROP TABLE grid_1',   copies => 0 ],
	[ 'their default',       'TRUNCATE grid_3',     copies => 0 ],
	[ 'long numbers',        'DROP TABLE exact_1',  copies => 0 ],
	[ 'time zones',          'DROP TABLE moments_1', copies => 0 ],
	[ 'uuids',               'DROP TABLE ids_1',    copies => 0 ],
	[ 'a list of labels',    'DROP TABLE sizes_1',  copies => 0 ],
	[ 'a second level',      'TRUNCATE deep_1_rest', copies => 0 ],
	[ 'a whole branch',      'DROP TABLE deep_1',   copies => 0 ],
	[ 'a range of labels',   'DROP TABLE ordered_1', copies => 1 ],
	[ 'an expression',       'DROP TABLE computed_1', copies => 1 ],
	[ 'an infinite bound',   'DROP TABLE endless_1' ]);

$bridge->reset(q{ENCODING 'LATIN1' LOCALE 'C'})->sql(
	split_by(
		'towns', '"größe" text', 'LIST ("größe")', q{VALUES ('Köln'), ('Koln')},
		q{FOR VALUES IN ('Köln')}, 'DEFAULT'));
$bridge->create_stream->sync->sql('DROP TABLE towns_1');
$bridge->is_equal('bounds and names in another encoding');

done_testing;
