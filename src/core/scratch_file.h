/*
 * scratch_file.h
 *		A buffered temporary file that outlives transactions: written, then read from its start.
 */
#ifndef CDC_SCRATCH_FILE_H
#define CDC_SCRATCH_FILE_H

#include "storage/buffile.h"

/* BufFileClose removes it, and so does the end of the process. */
extern BufFile *scratch_file_create(void);
extern void scratch_file_write(BufFile *file, const void *data, Size size);
extern void scratch_file_rewind(BufFile *file);
extern void scratch_file_read(BufFile *file, void *data, Size size);

#endif
