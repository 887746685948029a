/*
 * webhook.h
 *		Posts JSON to any number of endpoints at once, without ever blocking on one.
 */
#ifndef CDC_WEBHOOK_H
#define CDC_WEBHOOK_H

#include "nodes/pg_list.h"

/* Strings are in the database's encoding. */
typedef struct WebhookRequest
{
	const char *url;
	const char *secret; /* or NULL */
	const char *ca_file; /* or NULL */
	long timeout_ms;
	const char *key; /* the same in each attempt */
	const char *body;
} WebhookRequest;

typedef struct WebhookCall
{
	bool finished;
	char error[128]; /* empty on success; it never holds any part of the URL or the reply */
	int64 retry_after; /* the seconds that the endpoint asked for, or 0 */

	void *handle;
	struct curl_slist *headers;
} WebhookCall;

/* All zeroes to begin with. */
typedef struct WebhookClient
{
	void *multi;
} WebhookClient;

/* Throws, without quoting it, unless this is an http or https URL. */
extern void webhook_check_url(const char *url);

/*
 * Inside a transaction, which the server's HMAC needs.  The request is copied.  The call must stay
 * where it is until it has finished.
 */
extern void webhook_start(WebhookClient *client, WebhookCall *call, const WebhookRequest *request);

/* Moves all calls on.  Waits for their sockets, unless one finishes, or until a signal comes. */
extern void webhooks_advance(WebhookClient *client, int timeout_ms);

#endif
