# A table of another access method is streamed exactly if its writes are decoded, and refused if not.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;

my $library = PostgreSQL::Test::Utils::tempdir() . '/mock_table_ams.so';
sub pg_config { my ($option) = @_; return (run_command([ $ENV{PG_CONFIG} // 'pg_config', $option ]))[0] }

system_or_bail(split(q{ }, pg_config('--cc')), qw(-shared -fPIC -D_GNU_SOURCE -o), $library,
	(map { '-I' . pg_config($_) } qw(--includedir-server --includedir)), 't/unit/mock_table_ams.c');

my $bridge = CdcBridge::Fixture->new;
$bridge->sql(
	qq{CREATE FUNCTION ${_}_handler(internal) RETURNS table_am_handler LANGUAGE c AS '$library';
	   CREATE ACCESS METHOD $_ TYPE TABLE HANDLER ${_}_handler}) for qw(rangeless silent);
$bridge->sql(<<'SQL');
CREATE TABLE keyless (n int, v text) USING rangeless;
ALTER TABLE keyless REPLICA IDENTITY FULL;
INSERT INTO keyless SELECT g FROM generate_series(1, 21000) g;
DELETE FROM keyless WHERE n % 100 = 0;
VACUUM keyless;
UPDATE keyless SET v = 'moved' WHERE n % 100 = 1;
CREATE TABLE keyed (id int PRIMARY KEY) USING rangeless;
INSERT INTO keyed VALUES (1), (2);
CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE recent PARTITION OF parts DEFAULT;
CREATE TABLE archive PARTITION OF parts FOR VALUES FROM (0) TO (10) USING silent;
INSERT INTO parts VALUES (1), (11);
SQL

like(
	eval { $bridge->create_stream; q{} } // $@,
	qr/partition public.archive uses access method "silent".*SET ACCESS METHOD heap/s,
	'a partition whose writes are not decoded is refused');
is( $bridge->sql(
		q{SELECT cdc_bridge.fingerprint('parts'::regclass) = cdc_bridge.fingerprint('recent'::regclass)}),
	't',
	'and a fingerprint does not read it');

$bridge->sql('ALTER TABLE archive SET ACCESS METHOD heap');
$bridge->create_stream(options => { batch_rows => 5000 })
  ->is_equal('tables without TID range scans are copied');
$bridge->sql('DELETE FROM keyless WHERE n = 2; INSERT INTO keyed VALUES (3)');
$bridge->is_equal('and streamed');
is( $bridge->sql(
		q{SELECT sum(rows_compared), sum(missing + extra + different) FROM cdc_bridge.verify('s')}),
	'20794|0',
	'and verified');

$bridge->sql(
	q{BEGIN; ALTER TABLE keyed SET ACCESS METHOD silent; DELETE FROM keyed;
	  ALTER TABLE keyed SET ACCESS METHOD heap; COMMIT});
$bridge->is_equal('a table is emptied between two changes of its access method');

$bridge->sql('ALTER TABLE keyed SET ACCESS METHOD silent; INSERT INTO keyed VALUES (5)');
like(
	$bridge->wait_for_failure,
	qr/public.keyed: it uses access method "silent"/,
	'a table that changes to such a method fails the stream');
$bridge->sql('ALTER TABLE keyed SET ACCESS METHOD heap');
$bridge->call('start_stream');
$bridge->is_equal('and the hint mends that');

done_testing();
