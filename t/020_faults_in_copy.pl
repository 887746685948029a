# A copy that is interrupted while its table is being written loses and doubles nothing.
use strict;
use warnings;

use Test::More;

use CdcBridge::Faults qw(churn_table faults fixture_for_faults inflict no_other_crash start_churn);
use CdcBridge::Poll   qw(poll_until);

my $bridge = fixture_for_faults();

for my $fault (faults())
{
	for my $table (qw(keyed keyless))
	{
		churn_table($bridge, $table, $table eq 'keyed', 5000);
		my $load = start_churn($bridge, $table);

		# At this rate the copy would take most of a minute.
		$bridge->create_stream(options => { copy_rate_limit => '12kB', batch_rows => 50 });
		my $status = poll_until('some rows are copied',
			sub { my $now = $bridge->table_status($table); $now->{rows_copied} && $now });
		is($status->{state}, 'copying', "the $table table is in mid-copy");

		inflict($bridge, $fault);
		$load->kill_kill;
		$load = start_churn($bridge, $table);
		$bridge->call('alter_stream', undef, { copy_rate_limit => undef, batch_rows => 200 });
		$bridge->sync;
		$load->kill_kill;

		$bridge->is_equal("the $table table is equal after $fault");
		$bridge->reset;
	}
}
no_other_crash($bridge);

done_testing();
