/*
 * webhook.c
 *		Posts JSON through libcurl's multi interface.
 */
#include "postgres.h"

#include <curl/curl.h>
#include <signal.h>

#include "utils/builtins.h"

#include "core/signature.h"
#include "core/utf8.h"
#include "notify/webhook.h"

#define MAX_URL_BYTES 8192

void
webhook_check_url(const char *url)
{
	CURLU *handle;
	CURLUcode code;

	if (pg_strncasecmp(url, "http://", 7) != 0 && pg_strncasecmp(url, "https://", 8) != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("a webhook's URL must begin with https:// or http://"));
	if (strlen(url) > MAX_URL_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a webhook's URL must not be longer than %d bytes", MAX_URL_BYTES));
	handle = curl_url();
	code = curl_url_set(handle, CURLUPART_URL, url, 0);
	curl_url_cleanup(handle);
	if (code != CURLUE_OK)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the webhook's URL is not valid: %s", curl_url_strerror(code)));
}

/* An event that cannot be converted must not block those after it. */
static const char *
as_utf8(const char *text)
{
	const char *utf8 = string_to_utf8(text);
	char *ascii;

	if (utf8 != NULL)
		return utf8;
	ascii = pstrdup(text);
	for (char *c = ascii; *c != '\0'; c++)
		if (IS_HIGHBIT_SET(*c))
			*c = '?';
	return ascii;
}

static void
add_header(WebhookCall *call, const char *header)
{
	call->headers = curl_slist_append(call->headers, header);
	if (call->headers == NULL)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static size_t
discard_reply(char *data, size_t size, size_t count, void *unused)
{
	return size * count;
}

/* By libcurl's defaults, certificates are verified, and redirects and .netrc are ignored. */
static bool
configure(CURL *handle, const WebhookRequest *request, const char *body)
{
	bool failed = curl_easy_setopt(handle, CURLOPT_URL, as_utf8(request->url)) ||
				  curl_easy_setopt(handle, CURLOPT_COPYPOSTFIELDS, body) ||
				  curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, request->timeout_ms) ||
				  curl_easy_setopt(handle, CURLOPT_USERAGENT, "cdc_bridge/" CDC_BRIDGE_VERSION) ||
				  curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, discard_reply) ||
				  curl_easy_setopt(handle, CURLOPT_PROXY, "") ||
				  curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);

	if (request->ca_file != NULL)
		failed = failed || curl_easy_setopt(handle, CURLOPT_CAINFO, request->ca_file) ||
				 curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);

		/* Without this, a call that times out waits for its name lookup to end. */
#if LIBCURL_VERSION_NUM >= 0x075700
	failed = failed || curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
#endif
	return !failed;
}

void
webhook_start(WebhookClient *client, WebhookCall *call, const WebhookRequest *request)
{
	const char *body = as_utf8(request->body);

	if (client->multi == NULL && curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK)
		client->multi = curl_multi_init();
	*call = (WebhookCall){.handle = curl_easy_init()};
	add_header(call, "Content-Type: application/json");
	add_header(call, "Expect:");
	add_header(call, psprintf("Idempotency-Key: %s", request->key));
	if (request->secret != NULL)
		add_header(call, psprintf("X-Cdc-Bridge-Signature: sha256=%s",
								  signature_of(as_utf8(request->secret), body)));
	if (client->multi == NULL || call->handle == NULL || !configure(call->handle, request, body) ||
		curl_easy_setopt(call->handle, CURLOPT_HTTPHEADER, call->headers) ||
		curl_easy_setopt(call->handle, CURLOPT_PRIVATE, call) ||
		curl_multi_add_handle(client->multi, call->handle))
		ereport(ERROR, errcode(ERRCODE_EXTERNAL_ROUTINE_EXCEPTION),
				errmsg("libcurl could not set up a request"));
}

static void
finish(WebhookClient *client, CURL *handle, CURLcode code)
{
	WebhookCall *call;
	long status = 0;
	curl_off_t retry_after = 0;

	curl_easy_getinfo(handle, CURLINFO_PRIVATE, &call);
	curl_easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &status);
	curl_easy_getinfo(handle, CURLINFO_RETRY_AFTER, &retry_after);

	/* Once the endpoint has accepted the event, the rest of its reply does not matter. */
	if (status >= 300)
		snprintf(call->error, sizeof(call->error), "the endpoint answered with HTTP status %ld%s",
				 status, status < 400 ? ", and redirects are not followed" : "");
	else if (status < 200)
		strlcpy(call->error, curl_easy_strerror(code ? code : CURLE_WEIRD_SERVER_REPLY),
				sizeof(call->error));
	call->retry_after = retry_after;
	call->finished = true;
	curl_multi_remove_handle(client->multi, handle);
	curl_easy_cleanup(handle);
	curl_slist_free_all(call->headers);
}

/* libcurl looks up names in threads, which must not take the process's signals. */
static bool
perform(WebhookClient *client)
{
	sigset_t all;
	sigset_t before;
	bool any_finished = false;
	int count;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	curl_multi_perform(client->multi, &count);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	for (const CURLMsg *done; (done = curl_multi_info_read(client->multi, &count)) != NULL;)
	{
		finish(client, done->easy_handle, done->data.result);
		any_finished = true;
	}
	return any_finished;
}

void
webhooks_advance(WebhookClient *client, int timeout_ms)
{
	if (client->multi == NULL)
		pg_usleep(timeout_ms * 1000L);
	else if (!perform(client))
		curl_multi_poll(client->multi, NULL, 0, timeout_ms, NULL);
}
