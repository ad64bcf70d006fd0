#!lua
-- Decides on one sliding-counter limit, and returns its packed result.
--
-- ARGV  the rule, then the cost unless it is 1
---@module 'clock'
---@module 'sliding_counter'
local now, _ = get_time()
local cost = #ARGV > 1 and tonumber(ARGV[2]) or 1
local remaining, reset_after, retry_after, state = evaluate_sliding_counter(KEYS[1], ARGV[1], now, cost, cost, math.huge)
if state ~= '' then
  redis.call('SET', KEYS[1], state, 'PXAT', now + reset_after)
end
return struct.pack('<ddd', remaining, reset_after, retry_after)
