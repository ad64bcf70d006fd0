#!lua flags=allow-oom
-- Deletes a usage key.
return redis.call('UNLINK', KEYS[1])
