package CdcBridge::Cases;

=head1 NAME

CdcBridge::Cases - runs tests that are written as SQL for the source

=head1 SYNOPSIS

  run_cases($bridge, 't/cases');    # CASES='rows_*' picks some

A case is SQL for the source, in which C<$URL> is MySQL's URL and the role C<app> exists. These
lines are markers:

  -- start, -- start: ARGUMENTS     create the stream, then check
  -- create: ARGUMENTS              only create it
  -- sync                           wait for it
  -- check                          wait for it; the target must equal the source.  Implied after
                                    closing SQL, and after a closing start, pg or mysql
  -- copies: N                      check, and N copies of tables have begun in all
  -- pg: SQL, -- mysql: SQL         run this there
  -- holds in pg: SQL               it must come to give true; also "in mysql"
  -- error in pg: SQL               it must be refused; also "in mysql"
  -- fails: WORDS                   the stream must fail, with these words in its error or hint
  -- fails or equal: WORDS          that, or the target must equal the source
  -- never sent: TEXTS              none of these is in MySQL's binlog or, from MySQL, in a dump
  -- only: mysql                    the case is for that server; also "mariadb", "postgres 18"

=cut

use strict;
use warnings;

use Carp     qw(croak);
use Exporter qw(import);
use PostgreSQL::Test::Utils qw(run_command slurp_file);
use Test::More;

use CdcBridge::Poll qw(poll_until);

our @EXPORT_OK = qw(run_cases);

sub _ask
{
	my ($case, $server, $sql) = @_;
	return $server eq 'pg' ? $case->{bridge}->sql($sql) : $case->{bridge}->mysql->sql($sql);
}

sub _create
{
	my ($case, $arguments) = @_;
	my @arguments = (q{'s'}, q{'} . $case->{bridge}->url . q{'}, "direction => '$case->{direction}'", $arguments || ());
	return _ask($case, 'pg', 'SELECT cdc_bridge.create_stream(' . join(q{, }, @arguments) . ')');
}

sub _check
{
	my ($case) = @_;
	return $case->{bridge}->is_equal('the target equals the source');
}

sub _fails
{
	my ($case, $words) = @_;
	my $said = $case->{bridge}->wait_for_failure;
	like($said, qr/\Q$_/, "the failure names $_") for split q{ }, $words;
	return;
}

sub _holds
{
	my ($case, $server, $sql) = @_;
	return ok(poll_until($sql, sub { _ask($case, $server, $sql) =~ /\A[t1]\z/ }), "holds: $sql");
}

sub _is_refused
{
	my ($case, $server, $sql) = @_;
	return ok(!eval { _ask($case, $server, $sql); 1 }, "refused: $sql");
}

sub _never_sent
{
	my ($case, $texts) = @_;
	my $bridge = $case->{bridge};
	my ($arrived) =
	  $case->{direction} eq 'from_mysql'
	  ? run_command([ 'pg_dump', '--data-only', $bridge->pg->connstr($bridge->database) ])
	  : join q{}, map { slurp_file($bridge->mysql->data_dir . "/$_->[0]") }
	  grep { $_->[0] gt $case->{last_binlog} } $bridge->mysql->rows('SHOW BINARY LOGS');
	croak 'what the target received cannot be read' if !$arrived;
	is(index($arrived, $_), -1, "$_ was never sent") for split q{ }, $texts;
	return;
}

my %ACTION = (
	create => \&_create,
	start  => sub { _create(@_); _check(@_) },
	sync   => sub { $_[0]{bridge}->sync },
	check  => \&_check,
	copies => sub {
		my ($case, $copies) = @_;
		_check($case);
		is(_ask($case, 'pg', q{SELECT count(*) FROM cdc_bridge.events WHERE kind = 'copy_started'}),
			$copies, "$copies copies");
	},
	fails            => \&_fails,
	'fails or equal' => sub { eval { $_[0]{bridge}->sync } ? _check(@_) : _fails(@_) },
	'never sent'     => \&_never_sent);
for my $server (qw(pg mysql))
{
	$ACTION{$server}            = sub { _ask($_[0], $server, $_[1]) };
	$ACTION{"holds in $server"} = sub { _holds($_[0], $server, $_[1]) };
	$ACTION{"error in $server"} = sub { _is_refused($_[0], $server, $_[1]) };
}
my $MARKERS = join q{|}, sort keys %ACTION;

sub _run
{
	my ($case, $text) = @_;
	my $url   = $case->{bridge}->url;
	my @parts = split /^-- ($MARKERS)(?:: (.*))?$/m, $text =~ s/\$URL/$url/gr, -1;
	my $rest  = pop @parts;
	push @parts, $rest, 'check', undef if $rest =~ /\S/ || $parts[-2] =~ /^(start|pg|mysql)$/;

	while (my ($statements, $marker, $argument) = splice @parts, 0, 3)
	{
		_ask($case, $case->{direction} eq 'to_mysql' ? 'pg' : 'mysql', $statements) if $statements =~ /^(?!--)\s*\S/m;
		$ACTION{$marker}->($case, $argument);
	}
	return 1;
}

sub _unmet_conditions
{
	my ($bridge, $text) = @_;
	my %here = map { $_ => 1 } $bridge->mysql->is_mariadb ? 'mariadb' : 'mysql',
	  'postgres ' . $bridge->value(q{SELECT current_setting('server_version_num')::int / 10000});
	return grep { !$here{$_} } $text =~ /^-- only: (.*)$/mg;
}

# Undoes what a case may have changed outside its two databases.
sub _clean_up
{
	my ($bridge, $settings) = @_;
	$bridge->mysql->sql("SET GLOBAL $settings; SET foreign_key_checks = 0; DROP DATABASE IF EXISTS other");
	$bridge->reset->sql('DROP ROLE IF EXISTS app; CREATE ROLE app');
	return;
}

sub run_cases
{
	my ($bridge, $folder) = @_;
	my $mysql    = $bridge->mysql;
	my $settings = $mysql->sql(q{SELECT concat('max_allowed_packet = ', @@max_allowed_packet)});
	my @files    = glob "$folder/" . ($ENV{CASES} // q{*}) . '.sql';

	$bridge->sql('CREATE ROLE app');
	for my $file (@files)
	{
		subtest $file => sub {
			my $text = slurp_file($file);
			plan skip_all => "it is for $_" for _unmet_conditions($bridge, $text);
			my $case = {
				bridge      => $bridge,
				direction   => $bridge->isa('CdcBridge::FromMySQL') ? 'from_mysql' : 'to_mysql',
				last_binlog => ($mysql->rows('SHOW BINARY LOGS'))[-1][0] };
			$mysql->sql('FLUSH BINARY LOGS');
			eval { _run($case, $text) } or fail($@);
			_clean_up($bridge, $settings);
		};
	}
	return;
}

1;
