# Runs the cases in t/cases/from_mysql; CASES='rows_*' picks some.  A case is SQL for MySQL, with markers:
#
#   -- start       create the stream with default options, then check
#   -- check       wait for the stream; the target must equal the source.  Implied at the end
#   -- copies: N   check, and N copies of tables have begun in all
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::FromMySQL;

# The cases count the copies that InnoDB's own cascades cause, and mix engines in a transaction.
my $bridge = CdcBridge::FromMySQL->new(
	options => [qw(--loose-innodb-native-foreign-keys=ON --loose-gtid-mode=OFF --loose-enforce-gtid-consistency=OFF)]);

sub run_case
{
	my ($text) = @_;
	$text .= "-- check\n" if $text !~ /^-- copies:/m;
	while ($text =~ /\G(.*?)^-- (start|check|copies)(?:: (\d+))?$/gms)
	{
		my ($statements, $marker, $copies) = ($1, $2, $3);
		$bridge->mysql->sql($statements);
		$bridge->create_stream if $marker eq 'start';
		$bridge->is_equal("equal at $marker");
		is($bridge->value(q{SELECT count(*) FROM cdc_bridge.events WHERE kind = 'copy_started'}),
			$copies, "$copies copies")
		  if $copies;
	}
	return 1;
}

for my $file (glob 't/cases/from_mysql/' . ($ENV{CASES} // q{*}) . '.sql')
{
	subtest $file => sub {
		eval { run_case(slurp_file($file)) } or fail($@);
	};
	$bridge->reset;
}

done_testing();
