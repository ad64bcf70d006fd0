#!lua flags=no-writes
-- Returns the time, and a board's revision and state, which are the KEYS.
local time = redis.call('TIME')
return {tonumber(time[1]), tonumber(time[2]), redis.call('GET', KEYS[1]), redis.call('GET', KEYS[2])}
