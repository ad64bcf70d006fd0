#!lua flags=allow-oom
-- Replies as decide.lua does, but charges nothing, so it also runs on a full store.
---@module 'algorithms'
---@module 'clock'
local now, _ = get_time()
---@type any[]
local results = {now}
for i = 1, count_limits() do
  local remaining, reset_after, retry_after = apply_limit(i, now, 0, math.max(get_cost(i), 1), 0, math.huge)
  results[i + 1] = struct.pack('<ddd', remaining, reset_after, retry_after)
end
return results
