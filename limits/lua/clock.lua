--- Returns the store's time, so that nodes need not agree on it.
---@return number now Unix milliseconds
---@return number microseconds within the current second
local function get_time()
  local time = redis.call('TIME')
  local microseconds = tonumber(time[2])
  return tonumber(time[1]) * 1000 + math.floor(microseconds / 1000), microseconds
end
