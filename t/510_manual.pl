# The SQL of the README and of the first steps runs as it is printed, and the manual's links hold.
use strict;
use warnings;

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;

my $bridge  = CdcBridge::Fixture->new;
my $address = '127.0.0.1:' . $bridge->mysql->port;

sub blocks
{
	my ($file, $language) = @_;
	return join q{}, slurp_file($file) =~ /^```$language\n(.*?)^```/msg;
}

$bridge->mysql->sql(blocks('docs/getting-started.md', 'mysql'));
for my $file ('README.md', 'docs/getting-started.md')
{
	$bridge->reset->sql(
		'DROP EXTENSION cdc_bridge; CREATE TABLE orders (id int PRIMARY KEY, total numeric);
		 INSERT INTO orders VALUES (1, 9.5)');
	like($bridge->sql(blocks($file, 'sql') =~ s/db[.]example[.]com/$address/gr),
		qr/^shop\|streaming\|/m, "$file leads to a stream");
	is(join("\n", $bridge->differences), q{}, 'and to a copy');
}

for my $file ('README.md', glob 'docs/*.md')
{
	is_deeply([ grep { !-e dirname($file) . "/$_" } slurp_file($file) =~ /\]\((?!http)([^)#]+)[^)]*\)/g ],
		[], "the links of $file lead somewhere");
}

done_testing();
