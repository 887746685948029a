# Which tables and columns the patterns choose.
use strict;
use warnings;

use Test::More;

use CdcBridge::Fixture;
use CdcBridge::Schema qw(target_columns target_tables);

my $bridge = CdcBridge::Fixture->new;

$bridge->sql(
	q{CREATE SCHEMA sales; CREATE TABLE orders (id int PRIMARY KEY);
	  CREATE TABLE order_lines (LIKE orders INCLUDING ALL);
	  CREATE TABLE sales.orders (LIKE orders INCLUDING ALL);
	  CREATE TABLE "Mixed Case" (LIKE orders INCLUDING ALL);
	  CREATE TABLE "a.b*$" (LIKE orders INCLUDING ALL);
	  CREATE TABLE heir (PRIMARY KEY (id)) INHERITS (orders);
	  CREATE TABLE ev (id int PRIMARY KEY) PARTITION BY LIST (id);
	  CREATE TABLE ev_1 PARTITION OF ev FOR VALUES IN (1);
	  CREATE TABLE ev_2 PARTITION OF ev FOR VALUES IN (2); INSERT INTO ev VALUES (1), (2);
	  CREATE UNLOGGED TABLE cache (id int); CREATE MATERIALIZED VIEW summary AS SELECT 1});

sub planned
{
	my ($tables, $exclude) = @_;
	$bridge->create_stream(tables => $tables, exclude => $exclude // [], start => 'false');
	my $names = $bridge->value(
		q{SELECT string_agg(target_table, '|' ORDER BY target_table COLLATE "C")
		  FROM cdc_bridge.table_status});
	$bridge->call('drop_stream');
	return $names // q{};
}

for (
	[ ['*'],                    'Mixed Case|a.b*$|ev|heir|order_lines|orders|sales_orders' ],
	[ ['orders'],               'orders' ],
	[ [" Sales . ORDERS\r\n"],  'sales_orders' ],
	[ ['*.orders'],             'orders|sales_orders' ],
	[ ['order*'],               'order_lines|orders' ],
	[ [ 'sales.*', 'he?r' ],    'heir|sales_orders' ],
	[ ['(heir|orders)'],        'heir|orders' ],
	[ ['"Mixed Case"'],         'Mixed Case' ],
	[ ['"Mixed"*'],             'Mixed Case' ],
	[ ['"a.b*$"'],              'a.b*$' ],
	[ ['ev_*'],                 q{} ],
	[ ['ev_1'],                 'ev_1' ],
	[ [ 'ev', 'ev_1' ],         'ev' ],
	[ ['*.order*'], 'order_lines', ['orders'] ],
	[ ['*.order*'], 'order_lines|sales_orders', ['public.orders'] ])
{
	my ($tables, $expected, $exclude) = @{$_};
	is(planned($tables, $exclude), $expected, "@{$tables} without (@{ $exclude // [] })" =~ s/\s+/ /gr);
}

$bridge->create_stream(tables => [ 'ev', 'order*' ], exclude => [ 'ev_2', '*_old' ])->sync;
$bridge->sql(
	q{CREATE TABLE order_notes AS SELECT 1 AS id; CREATE TABLE other AS SELECT 1 AS id;
	  INSERT INTO heir VALUES (7); ALTER TABLE orders RENAME TO purchases;
	  INSERT INTO purchases VALUES (1); ALTER TABLE order_lines RENAME TO lines_old;
	  INSERT INTO lines_old VALUES (1); UPDATE ev SET id = id});
$bridge->is_equal(
	'new tables join, renamed ones stay, and an excluded partition is left out',
	only  => [qw(order_notes purchases ev)],
	where => { ev => 'id = 1' });
is(target_tables($bridge), 'ev order_lines order_notes purchases', 'no other table is made');
is($bridge->mysql->sql('SELECT * FROM order_lines'), q{}, 'a table renamed into exclude leaves');

$bridge->call('add_table', 'lines_old');
$bridge->call('remove_table', 'purchases');
$bridge->sql('INSERT INTO purchases VALUES (2)');
$bridge->is_equal(
	'rules override patterns',
	only  => [qw(lines_old purchases)],
	where => { purchases => 'id = 1' });

$bridge->reset->sql(
	q{CREATE SCHEMA hr; CREATE TABLE hr.staff (id int PRIMARY KEY, ssn text, pay text);
	  CREATE TABLE users (id int PRIMARY KEY, ssn text, token text, name text);
	  CREATE INDEX ON users (ssn); CREATE TABLE admins (PRIMARY KEY (id)) INHERITS (users);
	  INSERT INTO users VALUES (1, 'SECRET', 'SECRET', 'a');
	  INSERT INTO admins VALUES (2, 'SECRET', 'SECRET', 'b');
	  INSERT INTO hr.staff VALUES (1, 'SECRET', 'SECRET')});
$bridge->mysql->sql(q{SET GLOBAL log_output = 'TABLE', GLOBAL general_log = ON});
$bridge->create_stream(options => { exclude_columns => [qw(*.ssn users.token hr.staff.pay)] })->sync;
is(target_columns($bridge, 'hr_staff'), 'id int not null', 'excluded columns are not made');
$bridge->sql(
	q{ALTER TABLE users RENAME ssn TO tax_id; ALTER TABLE users RENAME TO people;
	  INSERT INTO people VALUES (3, 'SECRET', 'SECRET', 'c')});
$bridge->sync->call('resync');
$bridge->sync;
is(target_columns($bridge, $_), 'id int not null, name longtext', "nor after renames, in $_")
  for qw(people admins);
is( $bridge->mysql->sql(
		q{SELECT count(*) > 0, sum(argument LIKE concat('%SEC', 'RET%')) FROM mysql.general_log}),
	'1|0', 'their values never reach MySQL');

$bridge->call('alter_stream', undef, { exclude_columns => undef });
$bridge->is_equal('they are copied once the option is reset');

done_testing;
