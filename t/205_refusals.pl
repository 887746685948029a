# check_stream refuses a target table that would lose data, and its hint mends the table.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

my $PLAIN    = '(id int PRIMARY KEY, v int)';
my $TEXT_KEY = '(k text PRIMARY KEY)';

# The source's columns, the target's, and the finding; none if the table is fine.
my @cases = (
	[ $PLAIN, "$PLAIN ENGINE = MyISAM",                       qr/^error.*not transactional/ ],
	[ $PLAIN, '(id int PRIMARY KEY)',                         qr/^error.*has no column `v`/ ],
	[ $PLAIN, '(id int PRIMARY KEY, v int AS (id + 1))',      qr/^error.*is generated/ ],
	[ $PLAIN, '(id int PRIMARY KEY, v int, x int NOT NULL)',  qr/^error.*`x`.*NOT NULL/ ],
	[ $PLAIN, '(id int PRIMARY KEY, v date)',                 qr/^error.*type date does not hold/ ],
	[ $PLAIN, '(id int PRIMARY KEY, v float(7,2))',           qr/^error.*type float\(7,2\)/ ],
	[ $PLAIN, q{(id int PRIMARY KEY, v set('1'))},            qr/^error.*type set/ ],
	[ $PLAIN, '(id int PRIMARY KEY, v point)',                qr/^error.*type point/ ],
	[ $PLAIN, '(id int PRIMARY KEY, v json)',                 qr/^error.*type json/ ],
	[ $PLAIN, '(id int PRIMARY KEY, v text CHARSET sjis)',    qr/^error.*sjis/ ],
	[ $PLAIN, '(id int, v int, KEY (v, id))',                 qr/^warning.*no index/ ],
	[ $TEXT_KEY, '(k varchar(9) PRIMARY KEY)',                     qr/^error.*_ci takes/ ],
	[ $TEXT_KEY, '(k varchar(9) COLLATE utf8mb4_bin PRIMARY KEY)', qr/^error.*utf8mb4_bin takes/ ],
	[ $TEXT_KEY, '(k blob, PRIMARY KEY (k(5)))',                   qr/^error.*only a prefix/ ],
	[ '(id int PRIMARY KEY, v text)', '(id int UNIQUE, v varchar(9) PRIMARY KEY)', qr/^error.*`v`.*collation/ ],
	[ '(id int PRIMARY KEY, v text)', '(id int PRIMARY KEY, v varchar(9) UNIQUE)' ],
	[ '(k char(3) PRIMARY KEY)',      '(k varchar(9) COLLATE utf8mb4_bin PRIMARY KEY)' ],
	[ '(k uuid PRIMARY KEY)',         '(k char(36) PRIMARY KEY)' ],
	[ $TEXT_KEY,                      '(k varbinary(9) PRIMARY KEY)' ],
	[ $PLAIN, '(id int(11) PRIMARY KEY, v int unsigned, x int NOT NULL DEFAULT 0, y int)' ]);

sub findings
{
	return $bridge->rows(
		q{SELECT object, severity || ': ' || message AS finding, hint
		  FROM cdc_bridge.check_stream($1) WHERE object LIKE 'public.%'}, $bridge->url);
}

$bridge->sql(join q{}, "CREATE TABLE seen $PLAIN;", map { "CREATE TABLE t$_ $cases[$_][0];" } 0 .. $#cases);
$mysql->sql(join ';', 'CREATE VIEW seen AS SELECT 1 AS id, 2 AS v',
	map { "CREATE TABLE t$_ $cases[$_][1]" } 0 .. $#cases);

my @found = findings();
my %finding;
$finding{ $_->{object} } .= $_->{finding} for @found;
like($finding{'public.seen'}, qr/^error.*is a view/, 'a view is refused');
like($finding{"public.t$_"} // q{}, $cases[$_][2] // qr/\A\z/, "$cases[$_][0] into $cases[$_][1]")
  for 0 .. $#cases;

$mysql->sql($_->{hint} =~ /\AAt the target: (.*?);/) for @found;
is_deeply([ findings() ], [], 'the hints mend every table');

done_testing();
