/*
 * sorted_list.h
 *		Finds an item in a sorted List of pointers.
 */
#ifndef CDC_SORTED_LIST_H
#define CDC_SORTED_LIST_H

#include "nodes/pg_list.h"

/* compare is given the key and a ListCell.  NULL if no item has that key. */
static inline void *
sorted_list_find(const List *list, const void *key, int (*compare)(const void *, const void *))
{
	const ListCell *cell = NULL;

	if (list != NIL)
		cell = bsearch(key, list_head(list), list_length(list), sizeof(ListCell), compare);
	return cell ? lfirst(cell) : NULL;
}

#endif
