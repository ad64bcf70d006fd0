-- An entry is an encoded score followed by a 7-byte timestamp, and a member is an entry
-- followed by its player. Members sort best first by their bytes. No timestamp starts
-- with the byte 255, so a score followed by that byte sorts after all its members.
--
-- A period has four keys, from the index in KEYS that functions call base:
--
--   base      sorted set  members
--   base + 1  hash        player to entry
--   base + 2  hash        member to metadata
--   base + 3  sorted set  distinct scores, for the dense ranking

local FIRST_PERIOD = 3
local TIMESTAMP_SIZE = 7

--- Returns the rank of a member with this score, counted from 0.
---@param base number
---@param ranking string
---@param score string
---@param member string
---@return number
local function get_rank(base, ranking, score, member)
  return redis.call('ZLEXCOUNT', KEYS[ranking == 'dense' and base + 3 or base], '-', '(' .. (ranking == 'ordinal' and member or score))
end

--- Removes a member from the order. The caller updates the player's entry.
---@param base number
---@param ranking string
---@param score string
---@param member string
local function remove_member(base, ranking, score, member)
  redis.call('ZREM', KEYS[base], member)
  redis.call('HDEL', KEYS[base + 2], member)
  if ranking == 'dense' and redis.call('ZLEXCOUNT', KEYS[base], '[' .. score, '(' .. score .. '\255') == 0 then
    redis.call('ZREM', KEYS[base + 3], score)
  end
end

---@param base number
---@param ranking string
---@param entry string
---@param player string
---@param metadata string
local function insert_entry(base, ranking, entry, player, metadata)
  local member = entry .. player
  redis.call('ZADD', KEYS[base], '0', member)
  redis.call('HSET', KEYS[base + 1], player, entry)
  if metadata ~= '' then
    redis.call('HSET', KEYS[base + 2], member, metadata)
  end
  if ranking == 'dense' then
    redis.call('ZADD', KEYS[base + 3], '0', string.sub(entry, 1, -1 - TIMESTAMP_SIZE))
  end
end

--- Returns the entry for a score that is reached now. It follows all equal scores, even
--- if the clock stood still or stepped back.
---@param base number
---@param score string
---@param now number
---@return string entry
---@return number better_count how many members have a better score
---@return number position how many members precede it
local function create_entry(base, score, now)
  local better_count = redis.call('ZLEXCOUNT', KEYS[base], '-', '(' .. score)
  local position = redis.call('ZLEXCOUNT', KEYS[base], '-', '(' .. score .. '\255')
  local timestamp = now
  if position > better_count then
    local last_timestamp = struct.unpack('>I7', redis.call('ZRANGE', KEYS[base], position - 1, position - 1)[1], #score + 1)
    timestamp = math.max(now, last_timestamp + 1)
  end
  return struct.pack('>c0I7', score, timestamp), better_count, position
end
