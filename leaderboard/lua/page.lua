#!lua flags=no-writes
-- Reads consecutive members of one period.
--
-- KEYS  and ARGV 1 to 3 as in revision.lua
-- ARGV  4 how many  5 where: 'at' an offset, 'after' or 'before' a member, or 'around' a
--       player  6 that offset, member or player  7 the width of a score
-- Reply the total, the first member's position and rank counted from 0, the members with
--       the byte 255 between them, and their metadata if the period has any. Or 0 if the
--       player is absent.
---@module 'entry'
---@module 'revision'
if not is_revision_current() then
  return false
end

local members_key, metadata_key = KEYS[FIRST_PERIOD], KEYS[FIRST_PERIOD + 2]
local count, mode, anchor = tonumber(ARGV[4]), ARGV[5], ARGV[6]
local total, start = redis.call('ZCARD', members_key), 0
if mode == 'at' then
  start = tonumber(anchor)
elseif mode == 'around' then
  local entry = redis.call('HGET', KEYS[FIRST_PERIOD + 1], anchor)
  if not entry then
    return 0
  end
  start = math.max(0, math.min(redis.call('ZLEXCOUNT', members_key, '-', '(' .. entry .. anchor) - math.floor(count / 2), total - count))
elseif mode == 'after' then
  start = redis.call('ZLEXCOUNT', members_key, '-', '[' .. anchor)
else
  local finish = redis.call('ZLEXCOUNT', members_key, '-', '(' .. anchor)
  count = math.min(count, finish)
  start = finish - count
end
if count == 0 or start >= total then
  return {total, start, 0, '', false}
end

local members = redis.call('ZRANGE', members_key, start, start + count - 1)
local rank = start > 0 and get_rank(FIRST_PERIOD, ARGV[3], string.sub(members[1], 1, tonumber(ARGV[7])), members[1]) or 0
---@type any
local metadata = false
if redis.call('EXISTS', metadata_key) == 1 then
  metadata = redis.call('HMGET', metadata_key, unpack(members))
end
return {total, start, rank, table.concat(members, '\255'), metadata}
