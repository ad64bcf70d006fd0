-- Each algorithm is one function with this contract. Times are in milliseconds.
--
--   key         where the usage is stored
--   rule        the limit's numbers, as little-endian doubles
--   required    the capacity that must remain; -math.huge applies delta regardless
--   delta       added to the usage if there is that capacity; 0 only reads, and a
--               negative delta is a refund
--   charged_at  the time of the charge that delta undoes, or math.huge
--
-- It returns the remaining capacity, the time until the quota is fully replenished,
-- and the time until required would fit: 0 if it does, and -1 if it never will.
-- The sliding window updates its sorted set itself, and takes entropy (see add_entries)
-- instead of charged_at. The others only read, and also return the state to store until
-- the quota is replenished, or '' if it has not changed. A non-zero delta always changes it.
--
-- In a script with several limits, limit i has its key in KEYS[i] and three values in
-- ARGV: its algorithm, its rule and its cost. One extra argument may follow them all.

---@module 'fixed_window'
---@module 'sliding_counter'
---@module 'sliding_window'
---@module 'token_bucket'

---@return number
local function count_limits()
  return math.floor(#ARGV / 3)
end

---@param i number
---@return number
local function get_cost(i)
  return tonumber(ARGV[3 * i])
end

--- Runs the algorithm of limit i, which must not be a sliding window.
---@param i number
---@param now number
---@param required number
---@param delta number
---@param charged_at number
---@return number remaining
---@return number reset_after
---@return number retry_after
---@return string state
local function evaluate_limit(i, now, required, delta, charged_at)
  local key, algorithm, rule = KEYS[i], ARGV[3 * i - 2], ARGV[3 * i - 1]
  if algorithm == 'fixed' then
    return evaluate_fixed_window(key, rule, now, required, delta, charged_at)
  elseif algorithm == 'bucket' then
    return evaluate_token_bucket(key, rule, now, required, delta, charged_at)
  end
  return evaluate_sliding_counter(key, rule, now, required, delta, charged_at)
end

--- Runs the algorithm of limit i, and stores its state.
---@param i number
---@param now number
---@param entropy number
---@param required number
---@param delta number
---@param charged_at number
---@return number remaining
---@return number reset_after
---@return number retry_after
local function apply_limit(i, now, entropy, required, delta, charged_at)
  if ARGV[3 * i - 2] == 'log' then
    return apply_sliding_window(KEYS[i], ARGV[3 * i - 1], now, entropy, required, delta)
  end
  local remaining, reset_after, retry_after, state = evaluate_limit(i, now, required, delta, charged_at)
  if state ~= '' then
    redis.call('SET', KEYS[i], state, 'PXAT', now + reset_after)
  end
  return remaining, reset_after, retry_after
end

--- Returns the packed result of limit i for a cost of 1, and charges nothing.
---@param i number
---@param now number
---@return string
local function get_packed_status(i, now)
  local remaining, reset_after, retry_after = apply_limit(i, now, 0, 1, 0, math.huge)
  return struct.pack('<ddd', remaining, reset_after, retry_after)
end

--- Adds delta to limit i regardless of its capacity, and returns how much the
--- remaining capacity grew.
---@param i number
---@param now number
---@param delta number
---@param charged_at number
---@return number
local function release_capacity(i, now, delta, charged_at)
  local before, _, _ = apply_limit(i, now, 0, -math.huge, 0, math.huge)
  local after, _, _ = apply_limit(i, now, 0, -math.huge, delta, charged_at)
  return after - before
end
