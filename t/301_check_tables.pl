# What check_stream says of the source's tables, and of those in their way at the target.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Schema qw(findings);

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

is(findings($bridge), q{}, 'an empty database is fine');
$bridge->sql(
	q{CREATE TABLE t (id int PRIMARY KEY, v int); CREATE TABLE "Mixed Case" (id int PRIMARY KEY);
	  CREATE SCHEMA sales; CREATE TABLE sales.orders (id int PRIMARY KEY);
	  CREATE VIEW seen AS SELECT 1; CREATE UNLOGGED TABLE cache (id int PRIMARY KEY)});

like(findings($bridge), qr/\Awarning: table public.cache is unlogged.*SET LOGGED;\z/, 'unlogged');
is(findings($bridge, exclude => ['cache']), q{}, 'unless it is excluded');
for (
	[ 'tt',         qr/^error: there is no user table tt/ ],
	[ 'Mixed Case', qr/^error: .*Did you mean ARRAY\['public."Mixed Case"'\]/ ],
	[ 'orders',     qr/^error: .*Did you mean ARRAY\['sales.orders'\]/ ],
	[ 'x*',         qr/^warning: pattern x\* matches no table/ ],
	[ 'seen',       qr/^error: public.seen is not a table/ ],
	[ 'cache',      qr/^error: table public.cache is unlogged/ ],
	[ 'pg_catalog.pg_authid', qr/^error: there is no user table/ ],
	[ 'cdc_bridge.secrets',   qr/^error: there is no user table/ ],
	[ '"t',         qr/^error: .*closing quote/ ],
	[ 'a.b.c',      qr/^error: .*too many dotted names/ ],
	[ 'sales.',     qr/^error: .*empty name/ ],
	[ 't(',         qr/^error: invalid regular expression/ ],
	[ 'x' x 1001,   qr/^error: .*longer than 1000 bytes/ ])
{
	my ($pattern, $expected) = @{$_};
	like(findings($bridge, tables => [$pattern]), $expected, 'pattern ' . substr $pattern, 0, 30);
}
$bridge->sql('DROP TABLE cache');
like(findings($bridge, exclude => ['tt']), qr/^warning: exclude pattern tt/, 'a vain exclude');
like(
	findings($bridge, options => { exclude_columns => [ '*.v', '*.snn' ] }),
	qr/\Awarning: exclude_columns pattern \*.snn matches no column[^\n]*\z/,
	'a vain column pattern');
like(
	findings($bridge, options => { exclude_columns => ['t.id'] }),
	qr/^error: .*key column "id" is not streamed/,
	'a key cannot be left out');

like(findings($bridge, publication => 'p'), qr/^error: publication "p" does not/, 'no publication');
$bridge->sql(q{CREATE PUBLICATION p FOR TABLE t WHERE (v > 0) WITH (publish = 'insert')});
my $found = findings($bridge, publication => 'p');
like($found, qr/^error: .*does not publish all/m, 'a publication of inserts only');
like($found, qr/^warning: .*row filter.*IDENTITY FULL/m, 'a filter outside the replica identity');
$bridge->sql($_) for $found =~ /Run (ALTER .*;)/g;
is(findings($bridge, publication => 'p'), q{}, 'the hints mend both');

$bridge->sql(
	q{CREATE TABLE sales_orders (id int PRIMARY KEY); CREATE TABLE log (line text);
	  CREATE TABLE ev (id int PRIMARY KEY) PARTITION BY LIST (id);
	  CREATE TABLE ev_1 PARTITION OF ev FOR VALUES IN (1);
	  CREATE TABLE ev_2 PARTITION OF ev FOR VALUES IN (2); ALTER TABLE ev_2 REPLICA IDENTITY NOTHING;
	  CREATE UNLOGGED TABLE ev_3 PARTITION OF ev FOR VALUES IN (3)});
$found = findings($bridge);
like($found, qr/^error: tables sales.orders and public.sales_orders would both/m, 'a clash');
like($found, qr/^warning: .*ALTER TABLE public.log REPLICA IDENTITY FULL/m,       'no key');
like($found, qr/^error: .*partition public.ev_3 is unlogged/m, 'an unlogged partition');
like(
	findings($bridge, tables => ['ev'], exclude => ['ev_3']),
	qr/\Awarning: [^\n]*ALTER TABLE public.ev_2 REPLICA IDENTITY DEFAULT;\z/,
	'each partition has its own replica identity');

$bridge->sql(
	q{CREATE FOREIGN DATA WRAPPER nowhere; CREATE SERVER far FOREIGN DATA WRAPPER nowhere;
	  CREATE TABLE spread (id int) PARTITION BY LIST (id);
	  CREATE FOREIGN TABLE spread_1 PARTITION OF spread DEFAULT SERVER far});
like(findings($bridge, tables => ['spread']), qr/^error: .*is a foreign table/, 'a foreign one');

my @t = (tables => ['t']);
like(findings($bridge, @t, options => { copy => 'false' }), qr/does not exist/, 'copy is off');
$mysql->sql('CREATE TABLE t (id INT PRIMARY KEY) ENGINE=MyISAM; INSERT INTO t VALUES (1)');
$found = findings($bridge, @t);
like($found, qr/^error: .*MyISAM/m,             q{the user's table is unfit});
like($found, qr/^error: .*already holds rows/m, 'and holds rows');
$mysql->sql('ALTER TABLE t ENGINE=InnoDB, ADD v INT');
is(findings($bridge, @t, options => { replace_existing => 'true' }), q{}, 'which may be replaced');
is(findings($bridge, @t, options => { copy => 'false' }), q{}, 'or kept');

$mysql->sql('DROP TABLE t');
$bridge->create_stream(@t)->sync;
like(findings($bridge, @t), qr/^error: .*written by another stream/, 'a table has one stream');
$bridge->call('drop_stream');
is(findings($bridge, @t), q{}, 'and is free once that is dropped');
$bridge->sql('ALTER TABLE t ADD w int; INSERT INTO t VALUES (1, 2, 3)');
like(findings($bridge, @t), qr/^error: .*"w"/, 'its old layout does not fit');
$bridge->create_stream(@t, options => { replace_existing => 'true' });
$bridge->is_equal('so replace_existing makes it anew', only => ['t']);

done_testing;
