/*
 * signature.c
 *		HMAC-SHA256.
 */
#include "postgres.h"

#include "common/hmac.h"
#include "common/sha2.h"
#include "utils/resowner.h"

#include "core/signature.h"
#include "core/text.h"

char *
signature_of(const char *key, const char *text)
{
	ResourceOwner caller = CurrentResourceOwner;
	ResourceOwner owner = ResourceOwnerCreate(caller, "cdc_bridge signature");
	uint8 digest[PG_SHA256_DIGEST_LENGTH];
	pg_hmac_ctx *hmac;

	/* The server's routines need an owner, and outside a transaction there is none. */
	CurrentResourceOwner = owner;
	hmac = pg_hmac_create(PG_SHA256);
	if (pg_hmac_init(hmac, (const uint8 *) key, strlen(key)) < 0 ||
		pg_hmac_update(hmac, (const uint8 *) text, strlen(text)) < 0 ||
		pg_hmac_final(hmac, digest, sizeof(digest)) < 0)
		elog(ERROR, "could not compute a signature: %s", pg_hmac_error(hmac));
	pg_hmac_free(hmac);
	CurrentResourceOwner = caller;
	ResourceOwnerDelete(owner);
	return hex_text((const char *) digest, sizeof(digest));
}
