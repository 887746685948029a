package CdcBridge::Release;

=head1 NAME

CdcBridge::Release - the previous release, and the upgrade from it

=head1 SYNOPSIS

  my $prefix = install_previous();    # a PostgreSQL that has the previous release
  my $bridge = CdcBridge::Fixture->new(install_path => $prefix);
  $bridge->pg->stop;
  install_current($prefix);           # the same path now has the release under test
  my $objects = catalog_of($bridge);  # { object => its definition, comment and privileges }

F<scripts/sandbox> takes the previous release's source from the git history. It is built once for
each PostgreSQL and client library.

=cut

use strict;
use warnings;

use Carp           qw(croak);
use Digest::MD5    qw(md5_hex);
use Exporter       qw(import);
use Fcntl          qw(LOCK_EX);
use File::Basename qw(dirname);
use File::Path     qw(make_path);
use IPC::Run       ();
use PostgreSQL::Test::Utils qw(slurp_file);

our @EXPORT_OK = qw(catalog_of install_current install_previous);

sub _run
{
	my @command = @_;
	my ($output, $errors);
	IPC::Run::run(\@command, '<', \undef, '>', \$output, '2>', \$errors) or croak "@command failed: $errors";
	return $output =~ s/\n\z//r;
}

sub _point
{
	my ($link, $pg_config, $root) = @_;
	unlink $link;
	symlink $root . dirname(_run($pg_config, '--bindir')), $link or croak "$link: $!";
	return $link;
}

sub install_previous
{
	my $archive = $ENV{PREVIOUS_RELEASE} // q{};
	croak 'the previous release comes from the git history: run "make test" in a full clone' if !-e $archive;
	my $built_with = _run($ENV{PG_CONFIG}) . _run($ENV{MYSQL_CONFIG}, '--libs');
	my $source     = "$ENV{MYSQL_TEMPLATES}/release-" . md5_hex(slurp_file($archive), $built_with);
	my $root       = PostgreSQL::Test::Utils::tempdir_short();

	_run('scripts/private-postgres', $root);
	open my $lock, '>', "$source.lock" or croak "$source.lock: $!";
	flock $lock, LOCK_EX or croak "$source.lock: $!";
	make_path($source);
	_run(qw(tar -x -f), $archive, '-C', $source);
	_run(qw(make --silent -C), $source, 'install', "DESTDIR=$root", 'COPT=-O0 -g0', 'SANITIZE=');
	close $lock or croak "$source.lock: $!";
	return _point("$root/prefix", $ENV{PG_CONFIG}, $root);
}

sub install_current
{
	my ($prefix) = @_;
	return _point($prefix, 'pg_config', q{});
}

my $DEFINITIONS = q{
	WITH relations AS (SELECT * FROM pg_class WHERE relnamespace = 'cdc_bridge'::regnamespace),
	objects (classid, objid, subid, definition, acl) AS (
	  SELECT tableoid, oid, 0, '', nspacl FROM pg_namespace WHERE nspname = 'cdc_bridge'
	  UNION ALL
	  SELECT tableoid, oid, 0, pg_get_functiondef(oid), proacl FROM pg_proc WHERE pronamespace = 'cdc_bridge'::regnamespace
	  UNION ALL
	  SELECT 'pg_class'::regclass, oid, 0,
	         concat_ws(' ', relkind, relpersistence, relreplident, relrowsecurity, relforcerowsecurity, reloptions, relrewrite = oid,
	                   pg_get_viewdef(oid), pg_get_indexdef(oid),
	                   ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = r.oid AND attnum > 0 AND NOT attisdropped
	                         ORDER BY attnum),
	                   (SELECT extcondition[array_position(extconfig, r.oid)] FROM pg_extension WHERE extname = 'cdc_bridge')),
	         relacl FROM relations r
	  UNION ALL
	  SELECT 'pg_class'::regclass, attrelid, attnum,
	         concat_ws(' ', format_type(atttypid, atttypmod), attnotnull, attidentity, attstorage, attstattarget,
	                   attcollation, pg_get_expr(adbin, adrelid)), attacl
	  FROM relations r JOIN pg_attribute ON attrelid = r.oid AND attnum > 0 AND NOT attisdropped AND relkind <> 'i'
	  LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
	  UNION ALL
	  SELECT tableoid, oid, 0, pg_get_constraintdef(oid), NULL FROM pg_constraint WHERE connamespace = 'cdc_bridge'::regnamespace
	  UNION ALL
	  SELECT tableoid, oid, 0, pg_get_triggerdef(oid) || tgenabled::text, NULL FROM pg_trigger
	  WHERE tgrelid IN (SELECT oid FROM relations) AND NOT tgisinternal
	  UNION ALL
	  SELECT tableoid, oid, 0, concat_ws(' ', polcmd, polpermissive, polroles, pg_get_expr(polqual, polrelid),
	                                     pg_get_expr(polwithcheck, polrelid)), NULL
	  FROM pg_policy WHERE polrelid IN (SELECT oid FROM relations)
	  UNION ALL
	  SELECT classid, objid, objsubid, 'is a member', NULL FROM pg_depend
	  WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'cdc_bridge'))
	SELECT pg_describe_object(classid, objid, subid),
	       string_agg(concat_ws(E'\n', definition, ARRAY(SELECT unnest(acl)::text ORDER BY 1), description), E'\n'
	                  ORDER BY definition)
	FROM objects LEFT JOIN pg_description ON (classoid, objoid, objsubid) = (classid, objid, subid)
	GROUP BY 1};

sub catalog_of
{
	my ($bridge) = @_;
	return { map { @{$_} } @{ $bridge->session->selectall_arrayref($DEFINITIONS) } };
}

1;
