#!lua flags=no-writes
-- Finds where a new player with a score would be in one period.
--
-- KEYS  and ARGV 1 to 3 as in revision.lua
-- ARGV  4 the score
-- Reply the total, and the position and rank counted from 0
---@module 'entry'
---@module 'revision'
if not is_revision_current() then
  return false
end

local score, ranking = ARGV[4], ARGV[3]
local position = redis.call('ZLEXCOUNT', KEYS[FIRST_PERIOD], '-', '(' .. score .. '\255')
local rank = ranking == 'ordinal' and position or get_rank(FIRST_PERIOD, ranking, score, '')
return {redis.call('ZCARD', KEYS[FIRST_PERIOD]), position, rank}
