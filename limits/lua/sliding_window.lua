-- Sliding window and concurrency: a sorted set with one member for each unit of
-- cost, scored by its time. The key expires one window after the newest member.
-- A lease's members count up from its number, so that it can be released.

local MEMBER_RANGE_FACTOR = 50 -- candidate numbers for each member in use
local COLLISION_STEP = 2e6
local MAX_FULL_TRIM_SIZE = 128
local MIN_TRIM_COUNT = 16
local MAX_MEMBER_COUNT = 1e5 -- limits.MaxLogLimit

--- Adds one member for each unit of cost.
---@param key string
---@param now number
---@param entropy number any number that varies between calls
---@param lease number 0 for none
---@param size number the members that the set has
---@param cost number
local function add_entries(key, now, entropy, lease, size, cost)
  -- Small numbers take the least memory. Few of these are in use, and NX detects which.
  local first = lease > 0 and lease or entropy % (MEMBER_RANGE_FACTOR * (size + 1)) + size
  for number = first, first + cost - 1 do
    local member = number
    while redis.call('ZADD', key, 'NX', now, member) == 0 do
      member = member + COLLISION_STEP
    end
  end
end

--- Applies a rule of limit, window and lease. See algorithms.lua for the contract.
---@param key string
---@param rule string
---@param now number
---@param entropy number
---@param required number
---@param delta number
---@return number remaining
---@return number reset_after
---@return number retry_after
local function apply_sliding_window(key, rule, now, entropy, required, delta)
  local limit, window, lease = struct.unpack('<ddd', rule)
  -- stale counts the members that have left the window but are not yet removed.
  local used, stale, expiry = 0, 0, redis.call('PEXPIRETIME', key)
  if expiry > 0 then
    if expiry > now + window then -- The clock stepped back.
      for _, member in ipairs(redis.call('ZRANGE', key, now + 1, '+inf', 'BYSCORE')) do
        redis.call('ZADD', key, now, member)
      end
      expiry = now + window
      redis.call('PEXPIREAT', key, expiry)
    end
    used = redis.call('ZCARD', key)
    if used <= MAX_FULL_TRIM_SIZE then
      used = used - redis.call('ZREMRANGEBYSCORE', key, '-inf', now - window)
    else -- A large set is trimmed in bounded steps.
      stale = redis.call('ZCOUNT', key, '-inf', now - window)
      used = used - stale
      if stale > 0 then
        stale = stale - redis.call('ZREMRANGEBYRANK', key, 0, math.min(stale, MIN_TRIM_COUNT + math.max(required, math.abs(delta))) - 1)
      end
    end
  end

  local retry_after = 0
  if required > limit then
    retry_after = -1
  elseif used + required > limit then
    local blocking_rank = stale + used + required - limit - 1
    retry_after = tonumber(redis.call('ZRANGE', key, blocking_rank, blocking_rank, 'WITHSCORES')[2]) + window - now
  elseif delta > 0 then
    add_entries(key, now, entropy, lease, stale + used, delta)
    if expiry < now + window then
      expiry = now + window
      redis.call('PEXPIREAT', key, expiry)
    end
    used = used + delta
    if stale + used > MAX_MEMBER_COUNT then -- Charged beyond the largest possible limit.
      redis.call('ZREMRANGEBYRANK', key, 0, stale + used - MAX_MEMBER_COUNT - 1)
    end
  elseif delta < 0 and used > 0 then
    if lease == 0 then
      used = used - redis.call('ZREMRANGEBYRANK', key, math.max(delta, -used), -1)
    elseif stale == 0 or tonumber(redis.call('ZSCORE', key, lease) or 0) > now - window then
      for member = lease, lease - delta - 1 do
        used = used - redis.call('ZREM', key, member)
      end
    end
    if used > 0 then
      expiry = tonumber(redis.call('ZRANGE', key, -1, -1, 'WITHSCORES')[2]) + window
      redis.call('PEXPIREAT', key, expiry)
    end
  end
  return used < limit and limit - used or 0, used > 0 and expiry - now or 0, retry_after
end

--- Charges a cost for which apply_sliding_window has just found capacity, without
--- reading the set again.
---@param key string
---@param rule string
---@param now number
---@param entropy number
---@param remaining number what that call returned
---@param cost number
---@return string result packed
local function charge_sliding_window(key, rule, now, entropy, remaining, cost)
  local limit, window, lease = struct.unpack('<ddd', rule)
  add_entries(key, now, entropy, lease, limit - remaining, cost)
  redis.call('PEXPIREAT', key, now + window)
  return struct.pack('<ddd', remaining - cost, window, 0)
end
