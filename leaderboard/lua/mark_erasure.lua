#!lua flags=allow-oom
-- Records the time of the first erasure in KEYS[1], until 24 hours after the last.
---@module 'clock'
---@module 'idempotency'
redis.call('SET', KEYS[1], struct.pack('>I7', get_time()), 'NX')
return redis.call('EXPIRE', KEYS[1], RECORD_TTL_SECONDS)
