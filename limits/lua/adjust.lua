#!lua
-- Adds each cost regardless of the limit. A refund's cost is negative.
--
-- Reply each limit's packed result, or null if the request id served another request
---@module 'algorithms'
---@module 'clock'
---@module 'idempotency'
local now, microseconds = get_time()
local count = count_limits()
local record = find_record(count)
if record and not has_same_digest(record) then
  return false
end

---@type string[]
local results = {}
for i = 1, count do
  if not record then
    apply_limit(i, now, microseconds, -math.huge, get_cost(i), math.huge)
  end
  results[i] = get_packed_status(i, now)
end
if record then
  restore_results(record, results)
else
  save_record(results)
end
return results
