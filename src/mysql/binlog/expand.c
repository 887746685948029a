/*
 * expand.c
 *		Decompresses.  Memory grows with what has come out, never with a claimed length.
 *
 * A transaction may expand to any size, so only one of its events is held at a time, beside zstd's
 * window.  The library limits that to 128 MB, which the highest level uses.
 */
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "mysql/binlog/expand.h"

#define STEP_BYTES ((size_t) 128 * 1024)

/* The first byte of MariaDB's forms. */
#define METHOD_MASK 0xf0
#define METHOD_ZLIB 0x80
#define WITHOUT_WRAPPER 0x08
#define LENGTH_SIZE_MASK 0x07

#define FIELD_END 0
#define FIELD_COMPRESSION 2
#define FIELD_EXPANDED_SIZE 3
#define COMPRESSION_ZSTD 0
#define COMPRESSION_NONE 255

static bool
run_inflate(z_stream *stream, uint64_t length, ByteBuffer *output)
{
	int status = Z_OK;

	while (status == Z_OK && stream->total_out <= length)
	{
		if ((stream->next_out = (Bytef *) bytes_reserve(output, STEP_BYTES)) == NULL)
			return false;
		stream->avail_out = STEP_BYTES;
		status = inflate(stream, Z_NO_FLUSH);
		output->length += STEP_BYTES - stream->avail_out;
	}
	return status == Z_STREAM_END && stream->total_out == length;
}

bool
binlog_inflate(ByteSpan packed, ByteBuffer *output, BinlogError *error)
{
	ByteCursor input = cursor_over(packed.data, packed.length);
	unsigned int header = take_le(&input, 1);
	uint64_t length = take_be(&input, (int) (header & LENGTH_SIZE_MASK));
	z_stream stream = {.next_in = input.at, .avail_in = (uInt) input.left};

	if ((header & METHOD_MASK) != METHOD_ZLIB)
		return binlog_fail(error, BINLOG_UNSUPPORTED, NULL,
						   "unknown compression method %u in the binlog", header >> 4);
	if (length > BINLOG_MAX_BYTES ||
		inflateInit2(&stream, (header & WITHOUT_WRAPPER) != 0 ? -MAX_WBITS : MAX_WBITS) != Z_OK)
		return binlog_no_room(error, "compressed data");

	bool whole = run_inflate(&stream, length, output);

	inflateEnd(&stream);
	if (output->failed)
		return binlog_no_room(error, "compressed data");
	return whole || binlog_malformed(error, "compressed data");
}

bool
payload_open(Payload *payload, ByteCursor body, BinlogError *error)
{
	uint64_t compression = COMPRESSION_NONE;
	uint64_t size = 0;

	for (uint64_t kind; (kind = take_packed(&body)) != FIELD_END && !body.overrun;)
	{
		ByteCursor field = take_part(&body, take_packed(&body));

		if (kind == FIELD_COMPRESSION)
			compression = take_packed(&field);
		else if (kind == FIELD_EXPANDED_SIZE)
			size = take_packed(&field);
	}
	if (compression == COMPRESSION_NONE)
		size = body.left;
	else if (compression != COMPRESSION_ZSTD)
		return binlog_fail(error, BINLOG_UNSUPPORTED, "binlog_transaction_compression = OFF",
						   "a transaction is compressed by an unknown method");
	if (body.overrun || size == 0)
		return binlog_malformed(error, "compressed transaction");
	if (payload->zstd == NULL && (payload->zstd = ZSTD_createDCtx()) == NULL)
		return binlog_no_room(error, "a compressed transaction");
	ZSTD_DCtx_reset(payload->zstd, ZSTD_reset_session_only);
	bytes_reset(&payload->output);
	payload->compressed = compression == COMPRESSION_ZSTD;
	payload->input = body;
	payload->unexpanded = size;
	payload->consumed = 0;
	return true;
}

bool
payload_has_more(const Payload *payload)
{
	return payload->unexpanded > 0 || payload->consumed < payload->output.length;
}

/* Returns false if nothing more comes out. */
static bool
expand_step(Payload *payload)
{
	size_t wanted = payload->unexpanded < STEP_BYTES ? payload->unexpanded : STEP_BYTES;
	ZSTD_outBuffer out = {bytes_reserve(&payload->output, wanted), wanted, 0};
	ZSTD_inBuffer in = {payload->input.at, payload->input.left, 0};

	if (out.dst == NULL || wanted == 0)
		return false;
	if (!payload->compressed)
	{
		memcpy(out.dst, in.src, wanted);
		in.pos = out.pos = wanted;
	}
	else if (ZSTD_isError(ZSTD_decompressStream(payload->zstd, &out, &in)))
		return false;
	take_part(&payload->input, in.pos);
	payload->output.length += out.pos;
	payload->unexpanded -= out.pos;
	return in.pos > 0 || out.pos > 0;
}

static bool
expand_to(Payload *payload, size_t length, BinlogError *error)
{
	ByteBuffer *output = &payload->output;

	if (output->length - payload->consumed >= length)
		return true;
	if (payload->consumed > 0)
	{
		output->length -= payload->consumed;
		memmove(output->data, output->data + payload->consumed, output->length);
		payload->consumed = 0;
	}
	while (output->length < length)
		if (!expand_step(payload))
			return output->failed ? binlog_no_room(error, "a compressed event")
								  : binlog_malformed(error, "compressed transaction");
	return true;
}

bool
payload_next(Payload *payload, ByteSpan *event, BinlogError *error)
{
	if (!expand_to(payload, BINLOG_HEADER_BYTES, error))
		return false;

	ByteCursor header = cursor_over(payload->output.data + payload->consumed, BINLOG_HEADER_BYTES);

	take_part(&header, 9);

	size_t length = take_le(&header, 4);

	if (!expand_to(payload, length, error))
		return false;
	*event = (ByteSpan){payload->output.data + payload->consumed, length};
	payload->consumed += length;
	return true;
}

void
payload_free(Payload *payload)
{
	ZSTD_freeDCtx(payload->zstd);
	bytes_free(&payload->output);
}
