package Bench::Subscription;

=head1 NAME

Bench::Subscription - PostgreSQL's built-in replication of the source's public schema

=cut

use strict;
use warnings;

use Carp     qw(croak);
use Exporter qw(import);
use IPC::Run ();

our @EXPORT_OK = qw(check_subscriber subscribe);

# Creates subscription "builtin", disabled.  Its tables are filled now, or by it with copy_data.
sub subscribe
{
	my ($rig, %params) = @_;
	my ($from, $to) = map { $_->pg->connstr('src') } $rig->source, $rig->subscriber;
	my $copy_data = $params{copy_data} ? 'true' : 'false';

	IPC::Run::run([ 'pg_dump', '--table=public.*', $params{copy_data} ? '--schema-only' : (), $from ],
		q{|}, [ qw(psql -Xq --set=ON_ERROR_STOP=1), $to ])
	  or croak 'could not copy the tables to the subscriber';
	$rig->source->sql('CREATE PUBLICATION builtin FOR TABLES IN SCHEMA public');
	$rig->subscriber->sql(
		"CREATE SUBSCRIPTION builtin CONNECTION \$\$$from\$\$ PUBLICATION builtin
		 WITH (enabled = false, copy_data = $copy_data); ANALYZE; CHECKPOINT");
	return;
}

sub check_subscriber
{
	my ($rig) = @_;
	my $checksums = q{
		SELECT format('SELECT count(*), sum(hashtextextended(r::text, 0)) FROM %I r', tablename)
		FROM pg_tables WHERE schemaname = 'public' ORDER BY 1 \gexec};
	croak 'the subscriber differs' if $rig->source->sql($checksums) ne $rig->subscriber->sql($checksums);
	return;
}

1;
