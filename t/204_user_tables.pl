# Target tables that the user made take the rows, whatever their order, names and extra columns.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;

my $bridge = CdcBridge::Fixture->new;
my $mysql  = $bridge->mysql;

$bridge->sql(
	q{CREATE TABLE person (id uuid PRIMARY KEY, name text, "größe" int, born timestamp);
	  CREATE TABLE surrogate (code int PRIMARY KEY, v text);
	  CREATE TABLE loose (word text, old text, f real, j jsonb);
	  ALTER TABLE loose REPLICA IDENTITY FULL;
	  CREATE TABLE "Twin" (id int PRIMARY KEY, a int);
	  CREATE TABLE narrow (id int PRIMARY KEY, n int, price numeric, serial int);
	  INSERT INTO person VALUES (gen_random_uuid(), 'Ann', 170, '1990-01-02');
	  INSERT INTO surrogate VALUES (1, 'a'), (2, 'b');
	  INSERT INTO loose VALUES ('a', 'é', 0.1, '1'), ('A', 'é', 0.1, '1'), ('a ', 'é', 0.1, '1'),
	    ('á', 'é', 0.1, '1'), ('a', 'É', 0.1, '1'), ('a', NULL, 0.1, '1'), ('a', 'é', 0.1, '"1"');
	  INSERT INTO "Twin" VALUES (1, 2);
	  INSERT INTO narrow VALUES (1, 1, 1.5, 1)});
$mysql->sql(
	q{CREATE TABLE person (note varchar(9) NOT NULL DEFAULT 'kept', BORN datetime, `GRÖßE` bigint,
	    full_name varchar(50), id char(36) PRIMARY KEY, twice bigint AS (`GRÖßE` * 2));
	  CREATE TABLE surrogate (n int AUTO_INCREMENT PRIMARY KEY, v text, code int, UNIQUE (code));
	  CREATE TABLE loose (word varchar(9) CHARACTER SET utf8mb4, old text CHARACTER SET latin1,
	    f float, j json, KEY (word));
	  CREATE TABLE Twin (id int PRIMARY KEY, a int);
	  CREATE TABLE twin (unrelated int NOT NULL) ENGINE = MyISAM;
	  CREATE TABLE narrow (id int PRIMARY KEY, n tinyint NOT NULL, price decimal(4,2),
	    serial int AUTO_INCREMENT, KEY (serial))});

my %renamed = (columns => { person => { name => 'full_name' } });
$bridge->create_stream(start => 0);
$bridge->call(set_column => 'person', 'name', 'full_name');
$bridge->call('start_stream');
$bridge->is_equal('the rows are copied', %renamed);

$bridge->sql(
	q{UPDATE person SET "größe" = 171; INSERT INTO person VALUES (gen_random_uuid(), 'Bo');
	  UPDATE surrogate SET v = 'c' WHERE code = 1; DELETE FROM surrogate WHERE code = 2;
	  UPDATE "Twin" SET a = 3});
$bridge->is_equal('changes are streamed', %renamed);
is($mysql->sql(q{SELECT note, twice FROM person WHERE full_name = 'Ann'}),
	'kept|342', 'extra columns keep their own values');

for my $row (q{word = 'á'}, q{word = 'a '}, q{word = 'A'}, q{old = 'É'}, 'old IS NULL', q{j = '"1"'})
{
	$bridge->sql("DELETE FROM loose WHERE $row");
	$bridge->is_equal("without a key, just the row with $row is deleted", only => ['loose']);
}

my %unfit = (
	'a number past TINYINT'     => '2, 300, 1, 2',
	'a number past DECIMAL'     => '3, 1, 100.001, 3',
	'a NULL for AUTO_INCREMENT' => '4, 1, 1, NULL');
for my $case (sort keys %unfit)
{
	$bridge->sql("INSERT INTO narrow VALUES ($unfit{$case})");
	my ($there, $here) = $bridge->wait_for_failure =~ /At the target: (.*?); Then here: (.*)/s;
	like($there, qr/^ALTER TABLE `narrow` MODIFY/, "$case: the hint alters the user's table");
	$mysql->sql($there);
	$bridge->sql($here);
	$bridge->is_equal("$case arrives after the hint", only => ['narrow']);
}

done_testing();
