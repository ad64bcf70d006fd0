#!lua flags=allow-oom
-- Deletes the usage of each limit, and returns their packed results.
---@module 'algorithms'
---@module 'clock'
local now, _ = get_time()
---@type string[]
local results = {}
for i = 1, count_limits() do
  redis.call('UNLINK', KEYS[i])
  results[i] = get_packed_status(i, now)
end
return results
