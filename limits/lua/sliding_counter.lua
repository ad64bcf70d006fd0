-- Sliding counter: the current window's count, plus the previous window's weighted
-- by how much of it the sliding window still covers, rounded up.

--- Evaluates a rule of limit and window. See algorithms.lua for the contract.
---@param key string
---@param rule string
---@param now number
---@param required number
---@param delta number
---@param charged_at number
---@return number remaining
---@return number reset_after
---@return number retry_after
---@return string state
local function evaluate_sliding_counter(key, rule, now, required, delta, charged_at)
  local limit, window = struct.unpack('<dd', rule)
  local time_left = window - now % window
  local window_end = now + time_left
  local current, previous, stored_end = 0, 0, window_end
  local state = redis.call('GET', key)
  if state then
    current, previous, stored_end = struct.unpack('<ddd', state)
    if stored_end < window_end then
      previous = stored_end + window == window_end and current or 0
      current = 0
    elseif stored_end == window_end + window then -- The clock stepped back into the previous window.
      current = current + previous
      previous = 0
    end
  end
  if charged_at < window_end - window then
    delta = 0
  end

  local used, retry_after = current, 0
  if previous > 0 then
    used = used + math.ceil(previous * time_left / window)
  end
  if used + required <= limit then
    used = used + delta
    current = current + delta
    if current < 0 then
      previous = math.max(0, previous + current)
      current = 0
    end
  else
    delta = 0
    if required > limit then
      retry_after = -1
    elseif current + required <= limit then
      retry_after = math.max(1, time_left - math.floor((limit - current - required) * window / previous))
    else
      retry_after = time_left + window - math.floor((limit - required) * window / current)
    end
  end

  local reset_after = 0
  if current > 0 then
    reset_after = time_left + window
  elseif previous > 0 then
    reset_after = time_left
  end
  local is_changed = delta ~= 0 or stored_end > window_end -- The second: the clock stepped back.
  return used < limit and limit - used or 0, reset_after, retry_after, is_changed and struct.pack('<ddd', current, previous, window_end) or ''
end
