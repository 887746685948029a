# Inserts and updates in random order under a text key and a uuid key.
use strict;
use warnings;

use Bench::Backlog   qw(drain_backlog);
use Bench::Workloads qw(transactions);

return sub {
	my ($rig) = @_;
	my $count = $rig->scaled(50_000);
	my $block = q{
		DECLARE earlier text := md5((1 + floor(random() * i))::text);
		BEGIN
			INSERT INTO users VALUES (md5(i::text) || '@example.com', 0);
			INSERT INTO sessions VALUES (md5(i::text)::uuid, 0);
			UPDATE users SET logins = logins + 1 WHERE email = earlier || '@example.com';
			UPDATE sessions SET hits = hits + 1 WHERE id = earlier::uuid;
		END};
	$rig->source->sql(
		'CREATE TABLE users (email text PRIMARY KEY, logins int);
		 CREATE TABLE sessions (id uuid PRIMARY KEY, hits int); ALTER DATABASE src SET enable_seqscan = off');
	drain_backlog($rig, sub { transactions($rig->source, $count, $block) });
};
