#!lua flags=no-writes
-- Finds players in one period.
--
-- ARGV  from 4 on, the players
-- Reply the total, then a result for each player; or a single player's result by itself. A
--       result is the total if the player is absent, and otherwise that of pack_standing. The
--       reply omits the remaining players once the call has processed 512 KiB.
---@module 'entry'
---@module 'revision'

--- Packs the total, the number of better scores, the position and rank counted from 0, the
--- entry and the metadata.
---@param entry string
---@param player string
---@param total number
---@return string
local function pack_standing(entry, player, total)
  local ranking, member = ARGV[3], entry .. player
  local score_bound = '(' .. string.sub(entry, 1, -1 - TIMESTAMP_SIZE)
  local better_count = redis.call('ZLEXCOUNT', KEYS[FIRST_PERIOD], '-', score_bound)
  local position = redis.call('ZLEXCOUNT', KEYS[FIRST_PERIOD], '-', '(' .. member)
  local rank = ranking == 'ordinal' and position or better_count
  if ranking == 'dense' then
    rank = redis.call('ZLEXCOUNT', KEYS[FIRST_PERIOD + 3], '-', score_bound)
  end
  local metadata = redis.call('HGET', KEYS[FIRST_PERIOD + 2], member) or ''
  return struct.pack('>I4I4I4I4c0c0', total, better_count, position, rank, entry, metadata)
end

if not is_revision_current() then
  return false
end

local total = redis.call('ZCARD', KEYS[FIRST_PERIOD])
if #ARGV == 4 then
  local entry = redis.call('HGET', KEYS[FIRST_PERIOD + 1], ARGV[4])
  if entry then
    return pack_standing(entry, ARGV[4], total)
  end
  return total
end

---@type any[], number
local results, processed_bytes = {total}, 0
for i = 4, #ARGV do
  local entry = redis.call('HGET', KEYS[FIRST_PERIOD + 1], ARGV[i])
  if entry then
    local standing = pack_standing(entry, ARGV[i], total)
    results[i - 2] = standing
    processed_bytes = processed_bytes + #standing + 4 * #ARGV[i] -- Four commands name the player.
  else
    results[i - 2] = total
  end
  if processed_bytes > 524288 then
    break
  end
end
return results
