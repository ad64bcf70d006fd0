--- Returns the store's time in Unix microseconds, so that nodes need not agree on it.
---@return number
local function get_time()
  local time = redis.call('TIME')
  return tonumber(time[1]) * 1000000 + tonumber(time[2])
end
