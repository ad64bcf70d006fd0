#!lua
-- Charges every limit, or none if one lacks capacity. A cost of 0 needs capacity for 1.
--
-- Reply the time, then each limit's packed result
---@module 'algorithms'
---@module 'clock'
---@module 'sliding_window'
local now, microseconds = get_time()
local count, is_allowed = #KEYS, true -- count_limits and get_cost would cost Valkey two closures.
-- values holds a sliding window's remaining capacity, and another algorithm's reset time.
---@type any[], number[], string[]
local results, values, states = {now}, {}, {}

-- Every limit is read before any is charged. A sliding window is only checked here.
for i = 1, count do
  local cost = tonumber(ARGV[3 * i])
  local required, remaining, reset_after, retry_after, state = cost > 0 and cost or 1, 0, 0, 0, ''
  if ARGV[3 * i - 2] == 'log' then
    remaining, reset_after, retry_after = apply_sliding_window(KEYS[i], ARGV[3 * i - 1], now, 0, required, 0)
    values[i] = remaining
  else
    remaining, reset_after, retry_after, state = evaluate_limit(i, now, required, cost, math.huge)
    values[i] = reset_after
  end
  is_allowed = is_allowed and retry_after == 0
  results[i + 1] = struct.pack('<ddd', remaining, reset_after, retry_after)
  states[i] = state
end

for i = 1, count do
  local state, cost = states[i], tonumber(ARGV[3 * i])
  if state ~= '' then
    local reset_after = values[i]
    if not is_allowed then -- The state and the result included the cost.
      local remaining, retry_after = 0, 0
      remaining, reset_after, retry_after, state = evaluate_limit(i, now, cost > 0 and cost or 1, 0, math.huge)
      results[i + 1] = struct.pack('<ddd', remaining, reset_after, retry_after)
    end
    if state ~= '' then
      redis.call('SET', KEYS[i], state, 'PXAT', now + reset_after)
    end
  elseif is_allowed and cost > 0 then -- Only a sliding window has no state after a charge.
    results[i + 1] = charge_sliding_window(KEYS[i], ARGV[3 * i - 1], now, microseconds, values[i], cost)
  end
end
return results
