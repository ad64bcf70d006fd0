#!lua
-- Decides overflow limits as decide.lua does, or as peek.lua does if the extra argument is present.
---@module 'algorithms'
---@module 'clock'
---@module 'overflow'
local now, microseconds = get_time()
local limits = load_overflow_limits(now)
local is_allowed = #ARGV == 3 * #limits
---@type any[]
local results = {now}
for _, limit in ipairs(limits) do
  local result = apply_overflow_limit(limit, now, microseconds, math.max(get_cost(limit.index), 1), 0)
  is_allowed = is_allowed and struct.unpack('<d', result, 17) == 0
  results[limit.index + 1] = result
end
if is_allowed then
  for _, limit in ipairs(limits) do
    results[limit.index + 1] = apply_overflow_limit(limit, now, microseconds, -math.huge, get_cost(limit.index))
  end
end
return build_overflow_reply(results, limits)
