#!lua flags=no-writes
-- Returns the number of players in each period.
---@module 'entry'
---@module 'revision'
if not is_revision_current() then
  return false
end

---@type number[]
local totals = {}
for base = FIRST_PERIOD, #KEYS, 4 do
  totals[#totals + 1] = redis.call('ZCARD', KEYS[base])
end
return totals
