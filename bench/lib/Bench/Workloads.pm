package Bench::Workloads;

=head1 NAME

Bench::Workloads - tables and loads that several scenarios use

=cut

use strict;
use warnings;

use Exporter qw(import);

our @EXPORT_OK = qw(fill_items items_table numbered_tables tpcb_tables transactions);

sub tpcb_tables
{
	my ($source, $scale) = @_;
	return $source->pgbench_tables($scale)->sql('ALTER TABLE pgbench_history ADD id bigserial PRIMARY KEY');
}

sub items_table
{
	my ($source) = @_;
	return $source->sql('CREATE TABLE items (id int PRIMARY KEY, owner int, amount bigint, label varchar(40))');
}

# One transaction; returns its number of changes.
sub fill_items
{
	my ($source, $rows) = @_;
	$source->sql(
		"INSERT INTO items SELECT g, g % 1000, g * 7::bigint, md5(g::text) FROM generate_series(1, $rows) g");
	return $rows;
}

# Tables t1, t2 and so on, with ten rows each.
sub numbered_tables
{
	my ($source, $count) = @_;
	return $source->sql(
		"SELECT format('CREATE TABLE t%s (id int PRIMARY KEY, n int, label text)', g),
		        format('INSERT INTO t%s SELECT generate_series(1, 10), 0', g)
		 FROM generate_series(1, $count) g \\gexec");
}

# Commits a block of PL/pgSQL that many times, with i counting from 1.
sub transactions
{
	my ($source, $count, $block) = @_;
	return $source->sql(
		"SELECT setseed(0); DO \$\$ BEGIN FOR i IN 1..$count LOOP $block; COMMIT; END LOOP; END \$\$");
}

1;
