-- Limits whose usage is partly outside their own key: in an overflow cell, or carried
-- over from a store that has failed.
--
-- A key that is not stored uses a shared cell. The caller appends it to the rule,
-- followed by the four numbers that load_overflow_limit reads. A stored key never
-- shares a cell: it has a private one, a string in one of the last KEYS.

---@module 'algorithms'
---@module 'fixed_window'
---@module 'overflow_cell'
---@module 'token_bucket'

---@class OverflowLimit
---@field index number
---@field private_key string
---@field shared_cell Cell
---@field cell Cell the shared or the private one
---@field is_private boolean
---@field can_store boolean whether the store has capacity for a write to the key
---@field is_stored boolean
---@field carried number
---@field carried_expiry number
---@field token_interval number milliseconds for each token of a bucket, otherwise 0
---@field is_approximate boolean
---@field has_overflowed boolean

---@param i number
---@param shared_cells Cell[] by number, since two limits of a request may share one
---@param now number
---@return OverflowLimit
local function load_overflow_limit(i, shared_cells, now)
  local rule = ARGV[3 * i - 1]
  local cell_number, has_capacity, carried, carried_ttl = struct.unpack('<dddd', rule, #rule - 31)
  if cell_number > #shared_cells then
    shared_cells[cell_number] = unpack_cell(rule, #rule - 63, now)
  end
  ---@type OverflowLimit
  local limit = {
    index = i, private_key = KEYS[#KEYS - count_limits() + i],
    shared_cell = shared_cells[cell_number], cell = shared_cells[cell_number], is_private = false,
    can_store = has_capacity == 1, is_stored = redis.call('EXISTS', KEYS[i]) == 1,
    carried = carried, carried_expiry = now + carried_ttl, token_interval = 0,
    is_approximate = false, has_overflowed = false,
  }

  local private_cell = redis.call('GET', limit.private_key)
  if private_cell then
    limit.cell, limit.is_private = unpack_cell(private_cell, 1, now), true
  elseif limit.is_stored then
    limit.cell, limit.is_private = create_empty_cell(), true
  end

  if ARGV[3 * i - 2] == 'bucket' then
    local rate, window = struct.unpack('<dd', rule)
    limit.token_interval = window / rate
    if carried > 0 and limit.is_stored then -- Only the debt beyond the stored one is carried.
      local _, reset_after, _ = apply_limit(i, now, 0, 1, 0, math.huge)
      limit.carried_expiry = math.max(now, limit.carried_expiry - reset_after)
    end
  end
  return limit
end

---@param now number
---@return OverflowLimit[]
local function load_overflow_limits(now)
  ---@type OverflowLimit[], Cell[]
  local limits, shared_cells = {}, {}
  for i = 1, count_limits() do
    limits[i] = load_overflow_limit(i, shared_cells, now)
  end
  return limits
end

--- Returns the usage that is outside the limit's key, and when all of it has expired.
---@param limit OverflowLimit
---@param now number
---@return number usage
---@return number expiry
local function get_external_usage(limit, now)
  local usage = limit.carried + limit.cell.older + limit.cell.newer
  local expiry = math.max(limit.carried_expiry, get_cell_expiry(limit.cell))
  if limit.token_interval > 0 then -- A bucket refills steadily.
    usage = math.min(usage, (expiry - now) / limit.token_interval)
  end
  return usage, usage > 0 and expiry or now
end

--- Returns when the external usage has fallen to at most amount.
---@param limit OverflowLimit
---@param now number
---@param amount number
---@return number
local function get_retry_time(limit, now, amount)
  local usage, expiry = get_external_usage(limit, now)
  if limit.token_interval > 0 then
    return math.max(now + 1, expiry - amount * limit.token_interval)
  end
  return usage - limit.cell.older <= amount and limit.cell.older_expiry or expiry
end

--- Returns when a cost that is charged now stops counting against the limit.
---@param limit OverflowLimit
---@param now number
---@param cost number
---@return number
local function get_cost_expiry(limit, now, cost)
  local algorithm = ARGV[3 * limit.index - 2]
  local _, window, start, finish, number = struct.unpack('<ddddd', ARGV[3 * limit.index - 1])
  if algorithm == 'log' then
    return now + window
  elseif algorithm == 'counter' then
    return now - now % window + 2 * window
  elseif algorithm == 'bucket' then
    local usage, _ = get_external_usage(limit, now)
    return now + math.min((usage + cost) * limit.token_interval, MAX_DEBT_MS)
  end
  local _, window_end, _ = find_window(now, window, start, finish, number)
  return window_end
end

---@param limit OverflowLimit
local function save_private_cell(limit)
  if limit.cell.older > 0 then
    redis.call('SET', limit.private_key, pack_cell(limit.cell), 'PXAT', math.ceil(get_cell_expiry(limit.cell)))
  end
end

--- Adds a positive cost to the limit's cell if the store has no capacity for it, and
--- returns what remains to be added to its key.
---@param limit OverflowLimit
---@param now number
---@param cost number
---@return number
local function divide_cost(limit, now, cost)
  if not limit.can_store then
    add_to_cell(limit.cell, cost, get_cost_expiry(limit, now, cost))
    limit.has_overflowed = true
    if limit.is_private then
      save_private_cell(limit)
    end
    return 0
  end
  if limit.token_interval > 0 then -- The stored bucket takes over the debt.
    local usage, _ = get_external_usage(limit, now)
    cost = cost + math.ceil(usage)
    limit.cell, limit.carried = create_empty_cell(), 0
  elseif not limit.is_private then -- The new key keeps what it may have had in the shared cell.
    limit.cell = unpack_cell(pack_cell(limit.cell), 1, now)
    save_private_cell(limit)
  end
  limit.is_stored, limit.is_private = true, true
  return cost
end

--- Runs apply_limit with the external usage included, and returns the packed result.
--- A positive delta is applied regardless of required. A refund applies only to the key.
---@param limit OverflowLimit
---@param now number
---@param entropy number
---@param required number
---@param delta number
---@return string
local function apply_overflow_limit(limit, now, entropy, required, delta)
  if delta > 0 then
    delta = divide_cost(limit, now, delta)
  end
  local remaining, reset_after, retry_after = apply_limit(limit.index, now, entropy, required, limit.is_stored and delta or 0, math.huge)
  local usage, expiry = get_external_usage(limit, now)
  if usage > 0 then
    limit.is_approximate = true
    if retry_after >= 0 and usage + required > remaining then
      retry_after = math.max(retry_after, math.ceil(get_retry_time(limit, now, remaining - required) - now))
    end
    remaining, reset_after = math.max(0, math.floor(remaining - usage)), math.max(reset_after, math.ceil(expiry - now))
  end
  return struct.pack('<ddd', remaining, reset_after, retry_after)
end

--- Returns the reply of an overflow script: result, and for each limit its shared cell,
--- 1 if its result is approximate, and the expiry of the cell that took its cost or 0.
---@param result any
---@param limits OverflowLimit[]
---@return any
local function build_overflow_reply(result, limits)
  ---@type string[]
  local outputs = {}
  for _, limit in ipairs(limits) do
    local cell_expiry = limit.has_overflowed and math.ceil(get_cell_expiry(limit.cell)) or 0
    outputs[limit.index] = struct.pack('<c0dd', pack_cell(limit.shared_cell), limit.is_approximate and 1 or 0, cell_expiry)
  end
  return {result, outputs}
end
