# verify finds each kind of difference and no other, and repairs them.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

sub findings
{
	my ($arguments) = @_;
	return $bridge->sql(
		"SELECT table_name, rows_compared, missing, extra, different, sample_keys
		 FROM cdc_bridge.verify('s' @{[ $arguments // q{} ]}) ORDER BY 1");
}

my ($setup, $more) = split /^-- start$/m, slurp_file('t/cases/values_types.sql');
$bridge->sql($setup);
$bridge->sql(
	q{CREATE TABLE doc (k text, n numeric(6,2), j jsonb, f float8[], PRIMARY KEY (k, n));
	  INSERT INTO doc SELECT 'it''s ' || g, 1.5, '{"b": 1.50, "aa": [1e3, "é"]}', ARRAY[g / 7.0::float8]
	  FROM generate_series(1, 3000) g;
	  CREATE TABLE bag (r real, j jsonb, b bytea); ALTER TABLE bag REPLICA IDENTITY FULL;
	  INSERT INTO bag VALUES (0.1, '1.0', '\x0027'), (0.1, '1.0', '\x0027'), (NULL, NULL, NULL)});
$bridge->create_stream->sql($more);
is( findings(),
	"public.bag|3|0|0|0|{}\npublic.doc|3000|0|0|0|{}\npublic.v|6|0|0|0|{}",
	'values of every type compare equal');
is($bridge->sql(q{SELECT FROM cdc_bridge.verify('s', 'bag'); SHOW timezone}), 'America/New_York',
	'the session keeps its settings');

for my $change (
	'big = big + 1', 'r = r * 0.9999999', 'd = d * 1.000000000000001', 'n = n + 1e-9', q{t = concat(t, ' ')},
	q{b = concat(b, x'00')}, 'ts = ts + INTERVAL 1 MICROSECOND', q{j = 'true'}, q{e = 's'}, 'ok = NULL')
{
	$mysql->sql("UPDATE v SET $change WHERE id = 1");
	is(findings(q{, 'v', repair => true}), 'public.v|6|0|0|1|{"different (id)=(1)"}', "it finds $change");
}

$mysql->sql(
	q{DELETE FROM doc WHERE k = 'it''s 7'; INSERT INTO doc (k, n) VALUES ('stray', 2);
	  DELETE FROM bag WHERE r IS NOT NULL LIMIT 1; INSERT INTO bag VALUES (0.3, '[1.5]', x'2700'), (NULL, NULL, NULL)});
like(findings(q{, 'doc'}), qr/^public.doc\|3000\|1\|1\|0\|(?=.*missing .*7)(?=.*extra .*stray)/,
	'it finds a missing and an extra row');
like(findings(q{, 'bag'}), qr/^public.bag\|3\|1\|2\|0\|/, 'it counts copies in a table without a key');
findings(', repair => true');
is(join("\n", $bridge->differences), q{}, 'all is repaired when it returns');
is($bridge->value(q{SELECT count(*) FROM cdc_bridge.events WHERE kind = 'copy_required'}),
	0, 'without a fresh copy');

$bridge->reset->sql(
	q{CREATE TABLE t (id int PRIMARY KEY, v float8, secret text); CREATE TABLE other (id int);
	  INSERT INTO t VALUES (1, 'NaN', 'a'), (2, 2, 'b'), (30, 3, 'c');
	  CREATE PUBLICATION few FOR TABLE t (id, v) WHERE (id < 10)});
$bridge->create_stream(publication => 'few', options => { unfit_values => 'null' })->sync;
$bridge->call('set_column', 't', 'v', 'value');
is(findings(), 'public.t|2|0|0|0|{}', 'it honours filters, renames and substitutions');
like($bridge->error(q{SELECT cdc_bridge.verify('s', 'other')}), qr/other is not in stream/,
	'a table outside the stream is refused');
$bridge->call('stop_stream');
like($bridge->error(q{SELECT cdc_bridge.verify('s')}), qr/is stopped/, 'and so is a stopped stream');

done_testing();
