# An unfit value stops the stream and names its place, and the pasted hint lets it arrive exactly.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

# The type, an ordinary value, an unfit one, and words of the error.
my @cases = (
	[ numeric     => '1.50',       '1e-40',                'so many decimal places' ],
	[ numeric     => '1',          '1e35',                 'a value of this size' ],
	[ date        => '2024-02-03', '0044-03-15 BC',        'a BC date does not fit DATE' ],
	[ timestamptz => '2024-02-03', 'infinity',             'infinity does not fit DATETIME' ],
	[ jsonb       => '{}',         '[' x 101 . ']' x 101, 'deeply nested' ]);
push @cases, [ jsonb => '1', '[18446744073709551617]', 'a number that MySQL would round' ]
  if !$mysql->is_mariadb;

$bridge->sql(
	qq{CREATE TABLE "it's $_" (id int PRIMARY KEY, reading $cases[$_][0]);
	   INSERT INTO "it's $_" VALUES (1, '$cases[$_][1]')}) for 0 .. $#cases;
$bridge->sql('CREATE TABLE keyed (day date PRIMARY KEY); CREATE TABLE long_key (k text PRIMARY KEY)');
$bridge->create_stream->sync;

sub follow_hint
{
	$bridge->sql($bridge->status->{hint});
	return $bridge->sync;
}

for my $i (0 .. $#cases)
{
	my ($type, undef, $unfit, $words) = @{ $cases[$i] };
	$bridge->sql(qq{INSERT INTO "it's $i" VALUES (4711, '$unfit')});
	my $error = $bridge->wait_for_failure;
	like($error, qr/\Q$_\E/, "$type: the error has \"$_\"") for $words, "it's $i", 'reading', 4711;

	follow_hint();
	if ($type eq 'numeric')
	{
		is($mysql->sql("SELECT count(*) FROM `it's $i` WHERE reading IN ($cases[$i][1], $unfit)"),
			2, "$type: after the hint, old and new values are there");
		next;
	}
	is( $mysql->sql("SELECT reading FROM `it's $i` ORDER BY id"),
		$bridge->sql(qq{SET timezone = 'UTC'; SELECT reading FROM "it's $i" ORDER BY id}),
		"$type: after the hint, old and new values stand as their text");
}

$bridge->call(alter_stream => undef, { unfit_values => 'nearest' });
$bridge->sql(q{INSERT INTO keyed VALUES ('9999-12-31'), ('infinity')});
like($bridge->wait_for_failure, qr/infinity does not fit DATE/, 'a key is never replaced');
follow_hint();
is($mysql->sql('SELECT day FROM keyed ORDER BY 1'), "9999-12-31\ninfinity", 'both keys arrive');

$bridge->sql(q{INSERT INTO long_key VALUES (repeat('k', 1000)), (repeat('k', 1001))});
like($bridge->wait_for_failure, qr/this length does not fit VARCHAR/, 'nor is a key cut');
follow_hint();
is($mysql->sql('SELECT LENGTH(k) FROM long_key ORDER BY 1'), "1000\n1001", 'both long keys arrive');

done_testing();
