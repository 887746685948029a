
-- Delivery by pull.  A subscription's row in subscription_states is both its lock and its lease.

CREATE OR REPLACE FUNCTION find_pulled(subscription text, consumer text) RETURNS subscriptions
STABLE SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    s cdc_bridge.subscriptions;
BEGIN
    IF subscription IS NULL OR consumer IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'subscription and consumer must not be null';
    END IF;
    IF consumer !~ '[^[:space:]]' OR octet_length(consumer) > 255 THEN
        RAISE invalid_name USING MESSAGE = 'a consumer''s name must have 1 to 255 bytes and not be blank',
              HINT = 'Give each process a name of its own, such as its host and process id.';
    END IF;
    SELECT * INTO s FROM cdc_bridge.subscriptions WHERE name = subscription;
    IF NOT FOUND THEN
        RAISE undefined_object
        USING MESSAGE = format('subscription "%s" does not exist', left(subscription, 100)),
              HINT = 'The view cdc_bridge.subscription_status lists the subscriptions.';
    END IF;
    IF s.delivery <> 'pull' THEN
        RAISE wrong_object_type
        USING MESSAGE = format('subscription "%s" is delivered by %s', s.name, s.delivery),
              HINT = 'Subscribe with neither a channel nor a webhook to pull events.';
    END IF;
    RETURN s;
END
$$;
COMMENT ON FUNCTION find_pulled IS 'Internal: checks the arguments of claim_events and ack_events.';

CREATE OR REPLACE FUNCTION held_by(consumer text) RETURNS bigint
STABLE SET search_path = pg_catalog, pg_temp LANGUAGE sql AS $$
    SELECT count(*) FROM cdc_bridge.subscription_states
    WHERE consumer = $1 AND held_until > clock_timestamp()
$$;
COMMENT ON FUNCTION held_by IS 'Internal: how many subscriptions a consumer holds.';

-- An event that commits late waits until those handed out before it are acknowledged.  Otherwise
-- an acknowledgement of those would cover it too, even if the reply that held it was lost.
CREATE OR REPLACE FUNCTION claim_events(subscription text, consumer text, max integer DEFAULT 100)
RETURNS SETOF events SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    s cdc_bridge.subscriptions := cdc_bridge.find_pulled(subscription, consumer);
    handed_before bigint[];
    claimed cdc_bridge.events[];
BEGIN
    IF (max BETWEEN 1 AND 100000) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'max must be from 1 to 100000';
    END IF;

    -- One that is idle moves to a consumer that holds fewer, which repeats no event.
    SELECT CASE WHEN t.consumer = $2 THEN t.handed ELSE '{}' END INTO handed_before
    FROM cdc_bridge.subscription_states t
    WHERE t.subscription = s.id
      AND CASE WHEN t.consumer IS NULL OR t.consumer = $2 OR t.held_until <= clock_timestamp()
               THEN true
               WHEN t.handed = '{}' THEN cdc_bridge.held_by(t.consumer) > cdc_bridge.held_by($2) + 1
          END
    FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    claimed := ARRAY(
        SELECT (q.id, q.stream, q.kind, q.created_at, q.detail)::cdc_bridge.events
        FROM cdc_bridge.deliverable_events(
            s.id, max, (SELECT coalesce(max(h), 0) FROM unnest(handed_before) h), handed_before) q);
    UPDATE cdc_bridge.subscription_states t
    SET consumer = $2, last_checkin_at = clock_timestamp(),
        held_until = clock_timestamp() + s.checkin_interval,
        handed = ARRAY(SELECT unnest(handed_before) UNION SELECT id FROM unnest(claimed))
    WHERE t.subscription = s.id;
    RETURN QUERY SELECT * FROM unnest(claimed);
END
$$;
COMMENT ON FUNCTION claim_events IS 'Returns unacknowledged events, unless another consumer holds the subscription. Safe to grant.';

CREATE OR REPLACE FUNCTION ack_events(subscription text, consumer text, up_to_id bigint)
RETURNS void SECURITY DEFINER SET search_path = pg_catalog, pg_temp LANGUAGE plpgsql AS $$
DECLARE
    s cdc_bridge.subscriptions := cdc_bridge.find_pulled(subscription, consumer);
    handed_before bigint[];
BEGIN
    IF up_to_id IS NULL THEN
        RAISE null_value_not_allowed USING MESSAGE = 'argument "up_to_id" must not be null',
              HINT = 'A claim that returned no events needs no acknowledgement.';
    END IF;
    SELECT t.handed INTO handed_before FROM cdc_bridge.subscription_states t
    WHERE t.subscription = s.id AND t.consumer = $2 FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RAISE object_not_in_prerequisite_state
        USING MESSAGE = format('consumer "%s" does not hold subscription "%s"', consumer, s.name),
              HINT = 'Whoever holds it now gets the events again. Go on with claim_events.';
    END IF;
    DELETE FROM cdc_bridge.queued_events q
    WHERE q.subscription = s.id AND q.id = ANY (handed_before) AND q.id <= up_to_id;
    UPDATE cdc_bridge.subscription_states t
    SET last_checkin_at = clock_timestamp(), held_until = clock_timestamp() + s.checkin_interval,
        handed = ARRAY(SELECT h FROM unnest(handed_before) h WHERE h > up_to_id)
    WHERE t.subscription = s.id;
END
$$;
COMMENT ON FUNCTION ack_events IS 'Acknowledges the claimed events up to that id. Safe to grant.';
