# Runs the cases in t/cases; CASES='rows_*' picks some.  A case is SQL for the source, with markers:
#
#   -- start           create the stream with default options, then check
#   -- check           wait for the stream; the target must equal the source.  Implied at the end
#   -- target: SQL     run this on MySQL
#   -- fails: WORDS    the stream must fail, with these words in its error or hint
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;

my %ACTION = (
	start  => sub { $bridge->create_stream->is_equal('equal after the copy') },
	check  => sub { $bridge->is_equal('equal after the changes') },
	target => sub { $bridge->mysql->sql(@_) },
	fails  => sub {
		my ($words) = @_;
		my $said = $bridge->wait_for_failure;
		like($said, qr/\Q$_/, "the failure names $_") for split q{ }, $words;
	});

sub run_case
{
	my ($text) = @_;
	$text .= "-- check\n" if $text !~ /^-- fails:/m;
	while ($text =~ /\G(.*?)^-- (start|check|target|fails)(?:: ([^\n]*))?$/gms)
	{
		my ($statements, $marker, $argument) = ($1, $2, $3);
		$bridge->sql($statements);
		$ACTION{$marker}->($argument);
	}
	return 1;
}

my $packet_limit = $bridge->mysql->sql('SELECT @@max_allowed_packet');
for my $file (glob 't/cases/' . ($ENV{CASES} // q{*}) . '.sql')
{
	subtest $file => sub {
		eval { run_case(slurp_file($file)) } or fail($@);
	};
	$bridge->reset->mysql->sql("SET GLOBAL max_allowed_packet = $packet_limit");
}

done_testing();
