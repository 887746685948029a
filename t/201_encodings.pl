# Text arrives as UTF-8 from a database of any encoding, or stops the stream.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;

my %samples = (LATIN1 => 'éß', EUC_JP => '日本', WIN1252 => '€é', SQL_ASCII => 'é😀');
for my $encoding (sort keys %samples)
{
	my $word = $samples{$encoding};
	$bridge->reset("ENCODING '$encoding' LOCALE 'C'");
	$bridge->sql(
		qq{CREATE TYPE label AS ENUM ('$word');
		   CREATE TABLE t (k text PRIMARY KEY, v varchar(10), j jsonb, a text[], e label);
		   INSERT INTO t VALUES ('$word', '$word', '{"$word": "$word"}', '{$word}', '$word')});
	$bridge->create_stream->sync;
	$bridge->sql(qq{INSERT INTO t SELECT k || '2', v, j, a, e FROM t; UPDATE t SET v = v || '!'});
	$bridge->is_equal("$encoding is copied and streamed");
	is($bridge->mysql->sql('SELECT v FROM t LIMIT 1'), "$word!", "$encoding becomes UTF-8");
}

my %strays = (WIN1252 => '81', SQL_ASCII => 'e9');
for my $encoding (sort keys %strays)
{
	my $stray = qq{convert_from('\\x61$strays{$encoding}62', '$encoding')};
	$bridge->reset("ENCODING '$encoding' LOCALE 'C'");
	$bridge->sql('CREATE TABLE t (id int PRIMARY KEY, v text)');
	$bridge->create_stream->sync;
	$bridge->sql("INSERT INTO t VALUES (4711, $stray)");
	like($bridge->wait_for_failure, qr/4711.*no UTF-8 form|no UTF-8 form.*4711/s,
		"a stray byte in $encoding stops the stream");

	$bridge->sql($bridge->status->{hint});
	$bridge->sync;
	is( $bridge->mysql->sql('SELECT HEX(v) FROM t'),
		$encoding eq 'SQL_ASCII' ? '61E962' : '613F62',
		"the hint for $encoding keeps what can be kept");
}

done_testing();
