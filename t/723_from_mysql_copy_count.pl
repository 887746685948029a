# rows_copied counts each row once, however often the end of a copy has to be tried again.
use strict;
use warnings;

use Test::More;

use CdcBridge::FromMySQL;

my $bridge = CdcBridge::FromMySQL->new;
$bridge->mysql->sql('CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3), (4), (5)');
$bridge->create_stream(options => { batch_rows => 3 })->sync;

# The rows reach the shadow table, and the target refuses them only at the very end.
$bridge->sql('ALTER TABLE shop.t ADD CONSTRAINT refusal CHECK (id < 0) NOT VALID');
$bridge->call('resync', 't');
for my $attempt (1 .. 2)
{
	like($bridge->wait_for_failure, qr/refusal/, "attempt $attempt fails");
	$bridge->sql('ALTER TABLE shop.t DROP CONSTRAINT refusal') if $attempt == 2;
	$bridge->call('start_stream');
}
$bridge->is_equal('the third succeeds');
is($bridge->table_status('t')->{rows_copied}, 5, 'table_status counts five rows');
is($bridge->sql(q{SELECT string_agg(detail->>'rows', ' ') FROM cdc_bridge.events WHERE kind = 'copy_finished'}),
	'5 5', 'and so does the event');

done_testing();
