package CdcBridge::FromMySQL;

=head1 NAME

CdcBridge::FromMySQL - a CdcBridge::Fixture whose stream runs from MySQL

=head1 SYNOPSIS

  my $bridge = CdcBridge::FromMySQL->new(options => ['--max-binlog-size=4096']);
  $bridge->mysql->sql('CREATE TABLE t (id int PRIMARY KEY)');
  $bridge->create_stream->is_equal('schema shop has what MySQL has');
  is($bridge->copies('t'), 1, 'by one copy');

C<options> are MySQL's. C<differences> also finds tables and columns that only one side has, unless
C<only> names the tables.

=cut

use strict;
use warnings;

use parent 'CdcBridge::Fixture';

use CdcBridge::Compare ();

my $NUMBER   = [ '@::text', 'CONCAT(@ + 0)' ];
my %READINGS = (
	(map { $_ => $NUMBER } qw(int2 int4 int8)),
	bit      => [ q{ltrim(@::text, '0')}, q{TRIM(LEADING '0' FROM BIN(@))} ],
	interval => [
		'(extract(epoch FROM @) * 1000000)::bigint::text',
		q{CONCAT((HOUR(@) * 3600 + MINUTE(@) * 60 + SECOND(@)) * 1000000 * SIGN(@) + MICROSECOND(@) * SIGN(@))}
	]);

sub new
{
	my ($class, %params) = @_;
	return $class->SUPER::new(
		pg_conf => "restart_after_crash = on\n" . ($params{pg_conf} // q{}),
		mysql   => { options => [ '--binlog-row-metadata=FULL', @{ $params{options} // [] } ] });
}

sub create_stream
{
	my ($self, %arguments) = @_;
	return $self->SUPER::create_stream(direction => 'from_mysql', %arguments);
}

sub table_status
{
	my ($self, $table) = @_;
	return ($self->rows('SELECT * FROM cdc_bridge.table_status WHERE table_name = $1', $table))[0];
}

# How often a copy of the table has begun.
sub copies
{
	my ($self, $table) = @_;
	return $self->value(
		q{SELECT count(*) FROM cdc_bridge.events WHERE kind = 'copy_started' AND detail->>'table_name' = $1},
		$table);
}

sub _columns
{
	my ($session, $schema) = @_;
	my $rows = $session->selectall_arrayref(
		"SELECT c.table_name, column_name
		 FROM information_schema.columns c JOIN information_schema.tables t USING (table_schema, table_name)
		 WHERE c.table_schema = '$schema' AND t.table_schema = '$schema' AND table_type = 'BASE TABLE'");
	my @columns = map { join "\0", @{$_} } grep { $_->[0] !~ /^_cdc_bridge/ } @{$rows};
	utf8::encode($_) for grep { utf8::is_utf8($_) } @columns;
	return map { $_ => 1 } @columns;
}

sub differences
{
	my ($self, %options) = @_;
	my $schema   = $self->mysql->database;
	my %here     = _columns($self->session,        $schema);
	my %there    = _columns($self->mysql->session, $schema);
	my %tables   = map { (split /\0/)[0] => 1 } keys %there;
	my @tables   = @{ $options{only} // [ sort keys %tables ] };
	my @one_side = grep { !$here{$_} || !$there{$_} } sort keys %here, keys %there;

	return 'only one side has ' . join q{, }, map { tr/\0/./r } @one_side if @one_side && !$options{only};
	return CdcBridge::Compare::differences(
		$self->session, $self->mysql->session, %options,
		readings => \%READINGS,
		only     => [ map { "$schema.$_" } @tables ],
		targets  => { map { ("$schema.$_" => $_) } @tables });
}

1;
