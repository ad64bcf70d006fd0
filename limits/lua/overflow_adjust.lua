#!lua
-- Adjusts overflow limits, as adjust.lua does stored ones.
---@module 'algorithms'
---@module 'clock'
---@module 'idempotency'
---@module 'overflow'
local now, microseconds = get_time()
local limits = load_overflow_limits(now)
local record = find_record(#limits)
if record and not has_same_digest(record) then
  return build_overflow_reply(false, limits)
end

---@type string[]
local results = {}
for _, limit in ipairs(limits) do
  if not record then
    apply_overflow_limit(limit, now, microseconds, -math.huge, get_cost(limit.index))
  end
  results[limit.index] = apply_overflow_limit(limit, now, 0, 1, 0)
end
if record then
  restore_results(record, results)
else
  save_record(results)
end
return build_overflow_reply(results, limits)
