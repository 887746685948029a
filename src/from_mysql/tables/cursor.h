/*
 * cursor.h
 *		Vets the stored condition at which a table's copy resumes, before it goes to MySQL.
 */
#ifndef CDC_FROM_MYSQL_CURSOR_H
#define CDC_FROM_MYSQL_CURSOR_H

/* Returns it if it only compares columns with literals.  Else NULL, at which a copy starts over. */
extern const char *cursor_if_plain(const char *condition);

#endif
