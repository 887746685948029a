
-- Subscribing to events, and queueing each event for its subscribers.

-- A stream that is gone, or was never started, has no owner to ask for.
CREATE OR REPLACE FUNCTION speaks_for(stream text) RETURNS boolean
STABLE SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    SELECT NOT EXISTS (SELECT FROM cdc_bridge.ownerships WHERE stream = $1 AND kinship <> 'self')
$$;
COMMENT ON FUNCTION speaks_for IS 'Internal: whether this server may deliver that stream''s events.';

CREATE OR REPLACE FUNCTION deliverable_events(
    subscription uuid, max integer, above bigint, except_for bigint[])
RETURNS SETOF queued_events
STABLE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    foreign_streams text[];
BEGIN
    IF EXISTS (SELECT FROM cdc_bridge.queued_events q WHERE q.subscription = $1)
       AND (SELECT cdc_bridge.kinship(server) = 'self' FROM cdc_bridge.subscriptions WHERE id = $1)
    THEN
        foreign_streams := ARRAY(SELECT stream FROM cdc_bridge.ownerships WHERE kinship <> 'self');
        RETURN QUERY
        SELECT * FROM cdc_bridge.queued_events q
        WHERE q.subscription = $1 AND q.stream <> ALL (foreign_streams)
          AND (q.id > above OR q.id = ANY (except_for))
        ORDER BY q.id LIMIT max;
    END IF;
END
$$;
COMMENT ON FUNCTION deliverable_events IS 'Internal: the first events of a queue that this server may deliver.';

-- A server that takes over a stream takes over all subscriptions.  One that only describes itself
-- anew, as a copy does for a stream of its own, keeps those that it had.
CREATE OR REPLACE FUNCTION follow_owner() RETURNS trigger
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    files jsonb := OLD.server - '{name, run, path, mount}'::text[];
BEGIN
    UPDATE cdc_bridge.subscriptions SET server = NEW.server
    WHERE server <> NEW.server AND (server @> files OR NOT NEW.server @> files);
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION follow_owner IS 'Internal: hands the subscriptions to a stream''s new owner.';

CREATE OR REPLACE TRIGGER follow_owner AFTER UPDATE ON owners
FOR EACH ROW WHEN (OLD.server <> NEW.server AND NOT NEW.deposed) EXECUTE FUNCTION follow_owner();
ALTER TABLE owners ENABLE ALWAYS TRIGGER follow_owner;

CREATE OR REPLACE FUNCTION event_json(
    subscription text, id bigint, stream text, kind text, created_at timestamptz, detail jsonb)
RETURNS jsonb STABLE SET search_path = pg_catalog, pg_temp SET TimeZone = 'UTC' LANGUAGE sql AS $$
    SELECT jsonb_build_object(
        'subscription', $1, 'id', $2, 'stream', $3, 'kind', $4, 'created_at', $5, 'detail', $6,
        'text', replace(replace(replace(
            format('cdc_bridge stream %s: %s', $3, replace($4, '_', ' ')) || coalesce(
                (SELECT ' (' || string_agg(key || ': ' || value, ', ' ORDER BY key COLLATE "C") || ')'
                 FROM jsonb_each_text(CASE jsonb_typeof($6) WHEN 'object' THEN $6 END)), ''),
            '&', '&amp;'), '<', '&lt;'), '>', '&gt;'))
$$;
COMMENT ON FUNCTION event_json IS 'Internal: an event as it is sent, with its text escaped for Slack.';

-- A row that is locked is being acknowledged.
CREATE OR REPLACE FUNCTION trim_queues(keep integer) RETURNS void
SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    DELETE FROM cdc_bridge.queued_events WHERE (subscription, id) IN (
        SELECT subscription, id FROM cdc_bridge.queued_events q
        WHERE NOT EXISTS (SELECT FROM cdc_bridge.subscriptions s WHERE s.id = q.subscription)
        FOR UPDATE SKIP LOCKED);

    WITH excess AS (
        SELECT q.subscription, q.id
        FROM cdc_bridge.subscriptions s,
             LATERAL (SELECT id FROM cdc_bridge.queued_events WHERE subscription = s.id
                      ORDER BY id DESC OFFSET keep LIMIT 1) last,
             cdc_bridge.queued_events q
        WHERE q.subscription = s.id AND q.id <= last.id
        FOR UPDATE OF q SKIP LOCKED
    ), lost AS (
        DELETE FROM cdc_bridge.queued_events WHERE (subscription, id) IN (TABLE excess) RETURNING *)
    INSERT INTO cdc_bridge.queued_events
    SELECT subscription, nextval('cdc_bridge.events_id_seq'), stream, 'events_lost', clock_timestamp(),
           jsonb_build_object('count', sum(CASE kind WHEN 'events_lost'
                                           THEN (detail->>'count')::bigint ELSE 1 END))
    FROM lost GROUP BY subscription, stream
$$;
COMMENT ON FUNCTION trim_queues IS 'Internal: puts a notice in place of the oldest events of a queue that is too long.';

CREATE OR REPLACE FUNCTION publish_event() RETURNS trigger
SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    s record;
    payload jsonb;
BEGIN
    FOR s IN
        SELECT * FROM cdc_bridge.subscriptions
        WHERE coalesce(NEW.kind = ANY (kinds), true) AND coalesce(NEW.stream = stream, true)
    LOOP
        IF s.delivery <> 'notify' THEN
            INSERT INTO cdc_bridge.queued_events SELECT s.id, NEW.*;
        END IF;
        IF s.channel IS NOT NULL AND cdc_bridge.kinship(s.server) = 'self'
           AND cdc_bridge.speaks_for(NEW.stream) THEN
            payload := cdc_bridge.event_json(s.name, NEW.id, NEW.stream, NEW.kind, NEW.created_at,
                                             NEW.detail);
            PERFORM pg_notify(s.channel, (CASE WHEN octet_length(payload::text) < 8000 THEN payload
                                               ELSE payload - '{detail, text}'::text[] END)::text);
        END IF;
    END LOOP;
    IF NEW.id % 1000 = 0 THEN
        PERFORM cdc_bridge.trim_queues(100000);
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION publish_event IS 'Internal: gives a new event to its subscribers.';

CREATE OR REPLACE TRIGGER publish_event AFTER INSERT ON events
FOR EACH ROW EXECUTE FUNCTION publish_event();
ALTER TABLE events ENABLE ALWAYS TRIGGER publish_event;

CREATE OR REPLACE VIEW due_webhooks AS
SELECT s.id AS subscription, s.name, t.retry_count, q.id, q.stream, q.kind, q.created_at, q.detail,
       q.key
FROM subscriptions s
JOIN subscription_states t ON t.subscription = s.id
CROSS JOIN LATERAL deliverable_events(s.id, 1, 0, '{}') q
WHERE s.delivery = 'webhook' AND coalesce(t.retry_at <= clock_timestamp(), true);
COMMENT ON VIEW due_webhooks IS 'Internal: the next event of each webhook that is not waiting to be retried.';

CREATE OR REPLACE FUNCTION subscribe(
    subscription text, kinds text[] DEFAULT NULL, stream text DEFAULT NULL,
    channel text DEFAULT NULL, webhook text DEFAULT NULL, secret text DEFAULT NULL,
    ca_file text DEFAULT NULL, timeout interval DEFAULT '10s',
    checkin_interval interval DEFAULT '20s', replace boolean DEFAULT false)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_subscribe';
COMMENT ON FUNCTION subscribe IS 'Has events delivered by NOTIFY, by webhook or, with neither, by pull.';

CREATE OR REPLACE FUNCTION unsubscribe(subscription text)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_bridge_unsubscribe';
COMMENT ON FUNCTION unsubscribe IS 'Removes a subscription, with the events that it has not got yet.';

CREATE OR REPLACE VIEW subscription_status AS
SELECT s.name, s.delivery, s.kinds, s.stream, s.channel, q.pending, q.oldest_pending_at,
       t.consumer, t.last_checkin_at, t.retry_count, t.retry_at,
       CASE WHEN kinship(s.server) <> 'self' THEN 'another server delivers this subscription'
            ELSE nullif(concat_ws('; ', t.last_error,
                                  q.lost || ' events were dropped from its full queue'), '')
       END AS last_error
FROM subscriptions s
JOIN subscription_states t ON t.subscription = s.id
CROSS JOIN LATERAL (
    SELECT count(*), min(created_at), sum((detail->>'count')::bigint) FILTER (WHERE kind = 'events_lost')
    FROM queued_events WHERE subscription = s.id) q (pending, oldest_pending_at, lost);
COMMENT ON VIEW subscription_status IS 'What each subscription has yet to get, who holds it, and what holds it up.';
