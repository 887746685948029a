/*
 * server.c
 *		What tells this server from its copies, and how it is related to another.
 *
 * Whatever is stored in the data directory is copied with it: the system identifier, the timeline,
 * the slots and any token of ours.  So a server is known by where its files are.  A copy made file
 * by file has another inode for pg_control.  A snapshot of the disk keeps the inode, and is mounted
 * under another path or on another host.
 *
 * A container that is made anew also has another host name.  But as long as the kernel has not been
 * restarted, device and inode prove that the file is the same.  When host name and kernel change at
 * once, nothing tells a server that has moved from a snapshot, and it counts as a stranger: that
 * costs a call of take_over, whereas the opposite mistake lets a staging server write.
 */
#include "postgres.h"

#include <sys/stat.h>
#include <unistd.h>

#include "access/timeline.h"
#include "access/xlog.h"
#include "access/xlog_internal.h"
#include "common/string.h"
#include "miscadmin.h"
#include "postmaster/postmaster.h"
#include "storage/fd.h"
#include "utils/timestamp.h"

#include "core/server.h"
#include "core/text.h"

#define BOOT_ID_FILE "/proc/sys/kernel/random/boot_id"

/* The reason that a history file gives for a timeline that no point-in-time recovery began. */
#define PROMOTION_REASON "no recovery target specified"

typedef struct ServerPlace
{
	char *files;
	char *host;
	char *path; /* the host and the directory, hashed: a path may be in any encoding */
	char *mount; /* the kernel's run and the device; NULL where the system does not tell */
} ServerPlace;

/* NULL if the file cannot be read. */
static char *
last_line_of(const char *path)
{
	FILE *file = AllocateFile(path, "r");
	char *last = NULL;

	if (file == NULL)
		return NULL;
	for (char *line; (line = pg_get_line(file, NULL)) != NULL;)
		last = line;
	FreeFile(file);
	if (last != NULL)
		pg_strip_crlf(last);
	return last;
}

static ServerPlace
find_place(void)
{
	const char *boot = last_line_of(BOOT_ID_FILE);
	char host[256] = "";
	char directory[MAXPGPATH];
	struct stat control;

	if (stat(XLOG_CONTROL_FILE, &control) != 0 || getcwd(directory, sizeof(directory)) == NULL ||
		gethostname(host, sizeof(host) - 1) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not identify this server: %m"));
	return (ServerPlace){
		.files = psprintf(UINT64_FORMAT, (uint64) control.st_ino),
		.host = pstrdup(pg_is_ascii(host) ? host : "?"),
		.path = psprintf(UINT64_FORMAT, hash_text(psprintf("%s:%s", host, directory))),
		.mount = boot ? psprintf("%s " UINT64_FORMAT, boot, (uint64) control.st_dev) : NULL};
}

/* Of TimeLineHistoryEntry, the current one first. */
static List *
read_history(void)
{
	return readTimeLineHistory(GetWALInsertionTimeLine());
}

Timeline
server_timeline(void)
{
	const TimeLineHistoryEntry *current = linitial(read_history());

	return (Timeline){GetSystemIdentifier(), current->tli, current->begin};
}

XLogRecPtr
server_common_wal(const Timeline *other)
{
	List *history = other->system_id == GetSystemIdentifier() ? read_history() : NIL;
	ListCell *cell;

	foreach(cell, history)
	{
		const TimeLineHistoryEntry *entry = lfirst(cell);

		if (entry->tli == other->id && entry->begin == other->start)
			return entry->end != InvalidXLogRecPtr ? entry->end : GetFlushRecPtr(NULL);
	}
	return InvalidXLogRecPtr;
}

/* A backup that is recovered to a point in time begins a timeline too, but is a copy. */
static bool
only_promoted_since(TimeLineID ancestor)
{
	List *history = read_history();
	ListCell *cell;

	foreach(cell, history)
	{
		TimeLineID id = ((TimeLineHistoryEntry *) lfirst(cell))->tli;
		char path[MAXPGPATH];
		const char *line;

		if (id == ancestor)
			break;
		TLHistoryFilePath(path, id);
		line = last_line_of(path);
		if (line == NULL || strstr(line, PROMOTION_REASON) == NULL)
			return false;
	}
	return true;
}

/* A promotion writes the new timeline's history file.  A copy of that file is only ever younger. */
TimestampTz
server_promoted_at(JsonbContainer *other)
{
	List *history = read_history();
	TimeLineID child = GetWALInsertionTimeLine();
	char path[MAXPGPATH];
	struct stat file;
	ListCell *cell;

	foreach(cell, history)
	{
		TimeLineID id = ((TimeLineHistoryEntry *) lfirst(cell))->tli;

		if (id == json_get_int(other, "timeline"))
			break;
		child = id;
	}
	TLHistoryFilePath(path, child);
	if (stat(path, &file) != 0)
		ereport(ERROR, errcode_for_file_access(), errmsg("could not stat file \"%s\": %m", path));

	/* The file's time is in whole seconds, rounded down. */
	return time_t_to_timestamptz(file.st_mtime + 1);
}

char *
server_describe(void)
{
	ServerPlace place = find_place();
	Timeline timeline = server_timeline();
	StringInfoData json;

	initStringInfo(&json);
	json_open(&json, NULL, '{');
	json_put_string(&json, "name", psprintf("%s:%d", place.host, PostPortNumber));
	json_put_int(&json, "system_id", (int64) timeline.system_id);
	json_put_int(&json, "timeline", timeline.id);
	json_put_int(&json, "timeline_start", (int64) timeline.start);
	json_put_int(&json, "database", MyDatabaseId);
	json_put_string(&json, "files", place.files);
	json_put_string(&json, "path", place.path);
	json_put_string(&json, "mount", place.mount);
	json_put_int(&json, "run", PgStartTime);
	json_close(&json, '}');
	return json.data;
}

static bool
has_value(JsonbContainer *object, const char *key, const char *value)
{
	const char *found = json_get_string(object, key);

	return found != NULL && value != NULL && strcmp(found, value) == 0;
}

Kinship
server_kinship_of_files(JsonbContainer *other)
{
	Timeline timeline = {(uint64) json_get_int(other, "system_id"),
						 (TimeLineID) json_get_int(other, "timeline"),
						 (XLogRecPtr) json_get_int(other, "timeline_start")};

	if (json_get_int(other, "database") != MyDatabaseId ||
		server_common_wal(&timeline) == InvalidXLogRecPtr)
		return KIN_STRANGER;
	if (timeline.id != GetWALInsertionTimeLine())
		return only_promoted_since(timeline.id) ? KIN_SUCCESSOR : KIN_STRANGER;
	return has_value(other, "files", find_place().files) ? KIN_SELF : KIN_STRANGER;
}

Kinship
server_kinship(JsonbContainer *other)
{
	Kinship kinship = RecoveryInProgress() ? KIN_STRANGER : server_kinship_of_files(other);
	ServerPlace place = find_place();

	if (kinship == KIN_SELF && !has_value(other, "path", place.path) &&
		!has_value(other, "mount", place.mount))
		return KIN_STRANGER;
	return kinship;
}

bool
server_is_this_run(JsonbContainer *other)
{
	return json_get_int(other, "run") == PgStartTime;
}

uint64
server_hash(void)
{
	ServerPlace place = find_place();

	return hash_text(psprintf(UINT64_FORMAT " %u %s %s", GetSystemIdentifier(), MyDatabaseId,
							  place.files, place.path));
}
