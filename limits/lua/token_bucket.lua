-- Token bucket: GCRA with the debt kept in tokens instead of time, so that it stays
-- exact at any rate and survives a change of limit. At the stored timestamp the debt
-- was used - fraction / window, and each millisecond adds limit to fraction.

local MAX_DEBT_MS = 4e12 -- over a century, which only a charge past the limit reaches

--- Evaluates a rule of limit, window and burst. See algorithms.lua for the contract.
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
local function evaluate_token_bucket(key, rule, now, required, delta, charged_at)
  local limit, window, burst = struct.unpack('<ddd', rule)
  local used, fraction, timestamp = 0, 0, now
  local state = redis.call('GET', key)
  if state then
    used, fraction, timestamp = struct.unpack('<ddd', state)
    if timestamp < now then
      fraction = fraction + (now - timestamp) * limit
    end
    if charged_at < now then -- What has refilled since may already be spent.
      fraction = fraction - math.min((now - charged_at) * limit, -delta * window)
    end
    local refilled = math.floor(fraction / window)
    used = used - refilled
    fraction = fraction - refilled * window
    if used <= 0 then
      used, fraction = 0, 0
    end
  end

  local retry_after = 0
  if used + required <= burst then
    used = used + delta
    if used <= 0 then
      used, fraction = 0, 0
    end
  else
    delta = 0
    -- Past 2^53 the wait may round to 0, which would allow the request.
    retry_after = required > burst and -1 or math.max(1, math.ceil(((used + required - burst) * window - fraction) / limit))
  end

  local reset_after = math.ceil((used * window - fraction) / limit)
  if reset_after > MAX_DEBT_MS then
    reset_after = MAX_DEBT_MS
    retry_after = math.min(retry_after, reset_after)
  end
  local is_changed = delta ~= 0 or timestamp > now -- The second: the clock stepped back.
  return used < burst and burst - used or 0, reset_after, retry_after, is_changed and struct.pack('<ddd', used, fraction, now) or ''
end
