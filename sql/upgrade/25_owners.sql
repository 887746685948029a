
ALTER VIEW tenures RENAME TO ownerships;
