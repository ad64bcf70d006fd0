#!lua flags=allow-oom
-- Resets overflow limits as reset.lua does, and deletes their private cells.
---@module 'algorithms'
---@module 'clock'
---@module 'overflow'
local now, _ = get_time()
redis.call('UNLINK', unpack(KEYS))
local limits = load_overflow_limits(now)
---@type string[]
local results = {}
for _, limit in ipairs(limits) do
  results[limit.index] = apply_overflow_limit(limit, now, 0, 1, 0)
end
return build_overflow_reply(results, limits)
