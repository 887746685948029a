/*
 * swappable.c
 *		Decides whether a fresh copy may replace a table of the bridge's.
 *
 * A fresh copy replaces the table only if all that the user added can be given to the shadow, which
 * is so for indexes (see own_indexes.c), defaults and the table's comment.  Whatever else the
 * table's definition holds that we have not written, known to us or not, keeps the table in place.
 */
#include "postgres.h"

#include "mysql/show_create.h"
#include "to_mysql/tables/swappable.h"
#include "to_mysql/target/bookkeeping.h"
#include "to_mysql/target/sessions.h"
#include "to_mysql/values/binding.h"

/* What follows the items of the table's definition, apart from the options that we write. */
static char *
other_options(Lexer *lexer)
{
	StringInfoData options;

	initStringInfo(&options);
	while (show_create_next_item(lexer))
		continue;
	lex_expect(lexer, ")");
	while (lexer->token.kind != TOKEN_END)
	{
		const char *start = lexer->token.start;
		bool has_value = lex_accept(lexer, "DEFAULT CHARSET =|COLLATE =|COMMENT =");

		if (!has_value && lex_accept(lexer, "ENGINE = INNODB|ROW_FORMAT = DYNAMIC"))
			continue;
		lex_advance(lexer);
		if (!has_value)
			appendBinaryStringInfo(&options, start, (int) (lexer->token.previous_end - start));
	}
	return options.data;
}

bool
swappable_would_lose_parts(const TargetTable *live)
{
	Lexer lexer = show_create_first_item(target_show_create(live->name));
	const char *options;
	ListCell *cell;

	/* A table without transactions is of no use to keep. */
	if (!live->transactional)
		return false;
	target_read_attributes(live);
	foreach(cell, live->columns)
	{
		const TargetColumn *column = lfirst(cell);

		if (column->auto_increment || column->on_update || column->other_attributes)
			return true;
	}
	for (Lexer items = lexer; show_create_next_item(&items);)
		if (!lex_sees(&items, "PRIMARY KEY|FULLTEXT KEY|KEY") && items.token.kind != TOKEN_NAME)
			return true;
	if (*(options = other_options(&lexer)) == '\0')
		return false;

	/* The server's settings give options to every table, and so also to our bookkeeping. */
	lexer = show_create_first_item(target_show_create(STREAM_TABLE));
	return strcmp(options, other_options(&lexer)) != 0;
}

bool
swappable_table(const Shape *shape, const TargetTable *live)
{
	return binding_target_is_plain(shape, live) && !swappable_would_lose_parts(live);
}
