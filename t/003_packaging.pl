# The library shows only its entry points, and every file that states the version states the same.
use strict;
use warnings;

use Cpanel::JSON::XS qw(decode_json);
use PostgreSQL::Test::Utils;
use Test::More;

use CdcBridge::Fixture;

my $bridge  = CdcBridge::Fixture->new;
my $version = $bridge->value(q{SELECT extversion FROM pg_extension WHERE extname = 'cdc_bridge'});

my $library = $bridge->value(q{SELECT setting || '/cdc_bridge.so' FROM pg_config WHERE name = 'PKGLIBDIR'});
my @symbols = split /\n/, (run_command([ qw(nm --dynamic --defined-only --format=just-symbols), $library ]))[0];
my %entry   = map { ($_->{prosrc} => 1, "pg_finfo_$_->{prosrc}" => 1) }
  $bridge->rows(q{SELECT prosrc FROM pg_proc WHERE probin = '$libdir/cdc_bridge'});
is(join(q{ }, sort grep { !$entry{$_} && !/^cdc_bridge_\w+_main$/ } @symbols),
	'Pg_magic_func _PG_init _PG_output_plugin_init cdc_bridge_register_direction',
	'only SQL functions, background workers and the hooks for loading are exported');

my $meta = decode_json(slurp_file('META.json'));
is($meta->{version},                       $version, 'the distribution in META.json');
is($meta->{provides}{cdc_bridge}{version}, $version, 'the extension in META.json');
like(slurp_file('debian/changelog'), qr/\Acdc-bridge [(]\Q$version\E[)]/, 'the Debian package');
like(slurp_file('CHANGELOG.md'),     qr/^## \Q$version\E$/m,              'the changelog');

done_testing();
