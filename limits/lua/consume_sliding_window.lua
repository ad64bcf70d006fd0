#!lua
-- Decides on one sliding-window or concurrency limit.
--
-- ARGV  the rule, then the cost unless it is 1
-- Reply the remaining capacity if the cost was charged, which resets the window;
--       otherwise the packed result
---@module 'clock'
---@module 'sliding_window'
local now, microseconds = get_time()
local cost = #ARGV > 1 and tonumber(ARGV[2]) or 1
local remaining, reset_after, retry_after = apply_sliding_window(KEYS[1], ARGV[1], now, microseconds, cost, cost)
if retry_after == 0 then
  return remaining
end
return struct.pack('<ddd', remaining, reset_after, retry_after)
