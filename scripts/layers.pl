#!/usr/bin/perl
# Fails if files in src include each other in a circle, or include a folder that theirs must not know.
# A .c file and its header count as one module.  Also fails if two types have the same name.
#
# usage: scripts/layers.pl [FOLDER]
use strict;
use warnings;

use File::Find qw(find);

# The folders on the left include nothing from those on the right.
my @LAYERS = (
	[ 'core model engine control runtime notify' => 'to_mysql from_mysql mysql' ],
	[ 'mysql'                                    => 'to_mysql from_mysql' ],
	[ 'to_mysql'                                 => 'from_mysql' ],
	[ 'from_mysql'                               => 'to_mysql' ]);

my %includes;    # for each module, the modules that it includes, and where
my %types;       # for each name, the file that defines it
my @complaints;

sub is_in
{
	my ($module, $folders) = @_;
	return grep { index($module, "$_/") == 0 } split q{ }, $folders;
}

sub read_file
{
	my ($path) = @_;
	my ($module) = $path =~ m{^\./(.*)\.[ch]$} or return;
	open my $file, '<', $path or die "$path: $!\n";
	my @lines = <$file>;
	close $file or die "$path: $!\n";
	for my $type (map { /^(?:\}|typedef [^{(]*)[ *](\w*[A-Z]\w*);/ } @lines)
	{
		push @complaints, "$path and $types{$type} both define $type" if $types{$type};
		$types{$type} = $path;
	}
	for my $other (map { /^\s*#\s*include "(.*)\.h"/ } @lines)
	{
		next if $other eq $module || !-e "$other.h";
		my $place = $includes{$module}{$other} = substr($path, 2) . " includes $other.h";
		push @complaints, "$place, which is beyond its layer"
		  if grep { is_in($module, $_->[0]) && is_in($other, $_->[1]) } @LAYERS;
	}
	return;
}

# The includes on the shortest way from a module back to itself, or nothing.
sub circle_from
{
	my ($start) = @_;
	my @ways = ([$start]);
	my %seen;
	while (my $way = shift @ways)
	{
		my ($module, @places) = @{$way};
		return @places if @places && $module eq $start;
		push @ways, map { [ $_, @places, $includes{$module}{$_} ] }
		  grep { !$seen{$_}++ } sort keys %{ $includes{$module} };
	}
	return;
}

chdir($ARGV[0] // 'src') or die "no source folder: $!\n";
find({ wanted => sub { read_file($_) }, no_chdir => 1 }, q{.});

# One wrong include can close many circles, so each module is shown in one at most.
my %shown;
my %circles = map { $_ => [ circle_from($_) ] } keys %includes;
for my $module (sort { @{ $circles{$a} } <=> @{ $circles{$b} } || $a cmp $b } keys %circles)
{
	my @members = map { /^(\S*)\.[ch] / } @{ $circles{$module} };
	next if !@members || grep { $shown{$_} } @members;
	@shown{@members} = (1) x @members;
	push @complaints, join "\n  ", 'a circle:', @{ $circles{$module} };
}
print {*STDERR} map { "$_\n" } sort @complaints;
exit(@complaints ? 1 : 0);
