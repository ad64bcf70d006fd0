-- Fixed window: a count, the end of its window, and that window's number, which for
-- a calendar period is the same in every time zone.

--- Finds the window that contains now. Windows of equal length follow the one in the
--- rule, which ends at the epoch or is the period that the caller expects. So the
--- caller's clock may be wrong by a whole period.
---@param now number
---@param length number
---@param start number
---@param finish number
---@param number number
---@return number start
---@return number finish
---@return number number
local function find_window(now, length, start, finish, number)
  if now >= finish then
    local current_start = now - (now - finish) % length
    return current_start, current_start + length, number + 1 + (current_start - finish) / length
  elseif now < start then
    return 0, start, number - 1
  end
  return start, finish, number
end

--- Evaluates a rule of limit, then the arguments of find_window. See algorithms.lua
--- for the contract.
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
local function evaluate_fixed_window(key, rule, now, required, delta, charged_at)
  local limit, length, start, finish, number = struct.unpack('<ddddd', rule)
  start, finish, number = find_window(now, length, start, finish, number)
  local used, stored_finish = 0, finish
  local state = redis.call('GET', key)
  if state then
    local count, state_finish, state_number = struct.unpack('<ddd', state)
    if state_number >= number and state_finish > now then
      used, stored_finish = count, state_finish
      -- The clock or the time zone went back over the boundary. The later window stays
      -- in force, or reaching it again would grant its quota twice. Zones can be two
      -- dates apart, so its end gives the distance, and its number does not.
      if state_number > number and state_finish - finish < 1.5 * length then
        number, finish = state_number, state_finish
      end
    end
  end
  if charged_at < start then
    delta = 0
  end

  local retry_after = 0
  if used + required <= limit then
    used = used + delta
    if used < 0 then
      used = 0
    end
  else
    delta = 0
    retry_after = required > limit and -1 or finish - now
  end

  local reset_after = used > 0 and finish - now or 0
  local is_changed = delta ~= 0 or stored_finish ~= finish -- The second: the clock or the time zone changed.
  return used < limit and limit - used or 0, reset_after, retry_after, is_changed and struct.pack('<ddd', used, finish, number) or ''
end
