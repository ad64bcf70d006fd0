#!lua flags=allow-oom
-- Removes a player from each period, and returns the number of periods that had them.
--
-- KEYS  and ARGV 1 to 3 as in revision.lua
-- ARGV  4 the player, then each period's id
---@module 'entry'
---@module 'revision'
if not is_revision_current() then
  return false
end

local player, removed_count = ARGV[4], 0
for i = 5, #ARGV do
  local base = FIRST_PERIOD + 4 * (i - 5)
  local entry = redis.call('HGET', KEYS[base + 1], player)
  if entry then
    remove_member(base, ARGV[3], string.sub(entry, 1, -1 - TIMESTAMP_SIZE), entry .. player)
    redis.call('HDEL', KEYS[base + 1], player)
    if redis.call('EXISTS', KEYS[base]) == 0 then
      redis.call('SREM', KEYS[2], ARGV[i])
    end
    removed_count = removed_count + 1
  end
end
return removed_count
