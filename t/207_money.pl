# money counts a currency's smallest units, and lc_monetary says what they are and how they are written.
use strict;
use warnings;

use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::FromMySQL;

my %amounts = (de_DE => '-1234.50', ja_JP => '-1234', ar_KW => '-1234.567');

local $ENV{LOCPATH} = PostgreSQL::Test::Utils::tempdir() . ':/usr/lib/locale';
system_or_bail('localedef', "--inputfile=$_", '--charmap=UTF-8', $ENV{LOCPATH} =~ s/:.*/\/$_.UTF-8/r) for keys %amounts;

my $back   = CdcBridge::FromMySQL->new;
my $bridge = bless { %{$back} }, 'CdcBridge::Fixture';
my $mysql  = $bridge->mysql;

sub set_locale
{
	my ($locale) = @_;
	$bridge->sql("ALTER SYSTEM SET lc_monetary = '$locale.UTF-8'");
	$bridge->pg->restart;
	return;
}

for my $locale (sort keys %amounts)
{
	my $amount = $amounts{$locale};
	my $alike  = "SELECT count(*) FROM t WHERE m = $amount";

	$bridge->reset;
	set_locale($locale);
	$bridge->sql("CREATE TABLE t (id int PRIMARY KEY, m money); INSERT INTO t VALUES (1, $amount\::numeric)");
	$bridge->create_stream->sync->sql('INSERT INTO t SELECT 2, m FROM t');
	is($bridge->sync->mysql->sql($alike), 2, "$locale: an amount is copied and streamed into MySQL");

	$back->reset->sql('CREATE SCHEMA shop; CREATE TABLE shop.t (id int PRIMARY KEY, m money)');
	$mysql->sql("CREATE TABLE t (id int PRIMARY KEY, m decimal(9,3)); INSERT INTO t VALUES (1, $amount)");
	$back->create_stream->sync;
	$mysql->sql('INSERT INTO t SELECT 2, m FROM t');
	is($back->sync->sql('SELECT m::numeric FROM shop.t'), "$amount\n$amount", 'and from MySQL');
}

done_testing();
