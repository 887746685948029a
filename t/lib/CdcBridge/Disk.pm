package CdcBridge::Disk;

=head1 NAME

CdcBridge::Disk - a small file system that a test can fill

=head1 SYNOPSIS

  BEGIN { CdcBridge::Disk::allow_mounts() }    # before PostgreSQL's test modules are loaded

  my $disk = CdcBridge::Disk->new($empty_folder);    # undef where mounting is not allowed
  $disk->fill(8192);                                 # leaves this many bytes; may be repeated
  $disk->free;

=cut

use strict;
use warnings;

use Carp qw(croak);

my @UNSHARE = qw(unshare --user --map-current-user --keep-caps --mount);

# Starts the test again in namespaces of its own, where it needs no privilege to mount.
sub allow_mounts
{
	return if defined $ENV{MAY_MOUNT} || $^C;
	local $ENV{MAY_MOUNT} = 1;
	local $ENV{PERL5LIB}  = join q{:}, @INC;
	return if system "@UNSHARE mount -t tmpfs tmpfs /tmp 2>/dev/null";
	exec @UNSHARE, $^X, $0, @ARGV or croak "unshare: $!";
}

sub new
{
	my ($class, $folder) = @_;
	return if !$ENV{MAY_MOUNT};
	system(qw(mount -t tmpfs -o), 'size=64m,mode=0700', 'tmpfs', $folder) == 0 or croak "cannot mount $folder";
	return bless { folder => $folder, filler => "$folder/filler", owner => $$ }, $class;
}

sub fill
{
	my ($self, $room) = @_;
	my $block = 'x' x (1 << 20);
	open my $filler, '>>', $self->{filler} or croak "$self->{filler}: $!";
	1 while syswrite $filler, $block;
	truncate $filler, (-s $filler) - $room or croak "$self->{filler}: $!";
	close $filler or croak "$self->{filler}: $!";
	return;
}

sub free
{
	my ($self) = @_;
	unlink $self->{filler} or $!{ENOENT} or croak "$self->{filler}: $!";
	return;
}

sub DESTROY
{
	my ($self) = @_;
	local $? = 0;
	system qw(umount --lazy), $self->{folder} if $self->{owner} == $$;
	return;
}

1;
