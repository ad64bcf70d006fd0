-- Runs one step of a pass that frees the entries of deleted groups. A pass
-- visits the entries in version order, up to the latest group deletion at its
-- start. Its cursor is stored, so any node can run the next step.
-- ARGV: maximum number of entries to visit
-- Returns 1 if another step is needed.
local size, retainedGroupCount = tonumber(ARGV[1]), 1000
local state = redis.call('HMGET', head, 'purge_target', 'purge_cursor', 'purge_end')
local target = state[1]
if not target then return 0 end
local cursor, passEnd = state[2] or '0', state[3] or target

local entries = redis.call('ZRANGEBYSCORE', changes, '(' .. cursor, passEnd, 'WITHSCORES', 'LIMIT', 0, size)
for i = 1, #entries, 2 do
  local name = entries[i]
  if isDeletedWithGroup(name, entries[i + 1]) then
    deleteRecord(name, string.match(redis.call('HGET', records, name), '^%d+'))
  end
end
if #entries == 2 * size then
  redis.call('HSET', head, 'purge_cursor', entries[#entries], 'purge_end', passEnd)
  return 1
end

-- The latest purged groups are retained for nodes that have not yet polled.
local excessCount = redis.call('ZCOUNT', deletedGroups, 0, passEnd) - retainedGroupCount
if excessCount > 0 then
  redis.call('ZREMRANGEBYRANK', deletedGroups, 0, math.min(excessCount, size) - 1)
end
redis.call('HDEL', head, 'purge_cursor', 'purge_end')
if passEnd ~= target then return 1 end
redis.call('HDEL', head, 'purge_target')
return 0
