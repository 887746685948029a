
-- Subscriptions to events.
--
-- An event's id is drawn before it commits, so a position among the ids could pass over one that
-- commits late.  Instead, the transaction that records an event copies it into the queue of each
-- subscriber, and it leaves a queue only by being delivered.  That transaction is usually the
-- supervisor's, and must never wait for a subscriber: so the queue has no foreign key.

CREATE TABLE subscriptions (
    id uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    name text NOT NULL UNIQUE,
    delivery text NOT NULL CHECK (delivery IN ('notify', 'pull', 'webhook')),
    kinds text[],
    stream text,
    channel text,
    checkin_interval interval NOT NULL,
    server jsonb NOT NULL
);
COMMENT ON TABLE subscriptions IS 'Internal: definitions of the subscriptions. Never dumped.';

CREATE TABLE webhooks (
    subscription uuid PRIMARY KEY REFERENCES subscriptions ON DELETE CASCADE,
    url text NOT NULL,
    secret text,
    ca_file text,
    timeout interval NOT NULL
);
COMMENT ON TABLE webhooks IS 'Internal: the URLs and signing secrets of webhooks. Never dumped.';
ALTER TABLE webhooks ENABLE ROW LEVEL SECURITY;

CREATE TABLE subscription_states (
    subscription uuid PRIMARY KEY REFERENCES subscriptions ON DELETE CASCADE,
    consumer text,
    last_checkin_at timestamptz,
    held_until timestamptz,
    handed bigint[] NOT NULL DEFAULT '{}',
    retry_count integer NOT NULL DEFAULT 0,
    retry_at timestamptz,
    last_error text
) WITH (fillfactor = 50);
COMMENT ON TABLE subscription_states IS 'Internal: who holds each subscription, and how its deliveries fare.';
COMMENT ON COLUMN subscription_states.handed IS 'The events that the consumer has been given and has not acknowledged.';

CREATE TABLE queued_events (
    subscription uuid,
    LIKE events,
    key uuid NOT NULL DEFAULT gen_random_uuid(),
    PRIMARY KEY (subscription, id)
);
COMMENT ON TABLE queued_events IS 'Internal: the events that each subscriber has yet to get.';
COMMENT ON COLUMN queued_events.key IS 'The idempotency key. An id will not do: a failover may use one again.';
