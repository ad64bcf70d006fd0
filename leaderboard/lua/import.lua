#!lua
-- Overwrites players' entries in one period.
--
-- KEYS  and ARGV 1 to 3 as in revision.lua
-- ARGV  4 the period's id, then for each row, best first, its player, score, timestamp and
--       metadata. A row without a timestamp gets the current time, unless the player has that
--       score already, so that repeating an import changes no position.
---@module 'clock'
---@module 'entry'
---@module 'revision'
if not is_revision_current() then
  return false
end

local now = get_time()
local ranking, packed_now, previous_score = ARGV[3], struct.pack('>I7', now), ARGV[6]
-- If no stored score lies within the rows' range, a row has no stored equals to follow.
local is_range_empty = redis.call('ZLEXCOUNT', KEYS[FIRST_PERIOD], '(' .. previous_score .. '\255', '(' .. ARGV[#ARGV - 2] .. '\255') == 0
for i = 5, #ARGV, 4 do
  local player, score, timestamp = ARGV[i], ARGV[i + 1], ARGV[i + 2]
  local stored = redis.call('HGET', KEYS[FIRST_PERIOD + 1], player)
  if stored then
    remove_member(FIRST_PERIOD, ranking, string.sub(stored, 1, -1 - TIMESTAMP_SIZE), stored .. player)
  end
  local entry = ''
  if timestamp ~= '' then
    entry = score .. timestamp
  elseif stored and string.sub(stored, 1, -1 - TIMESTAMP_SIZE) == score then
    entry = stored
  elseif is_range_empty and score ~= previous_score then
    entry = score .. packed_now
  else
    local created, _, _ = create_entry(FIRST_PERIOD, score, now)
    entry = created
  end
  insert_entry(FIRST_PERIOD, ranking, entry, player, ARGV[i + 3])
  previous_score = score
end
return redis.call('SADD', KEYS[2], ARGV[4])
