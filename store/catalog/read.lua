-- Reads a page of the changes since a version.
-- ARGV: version, page size
-- Returns the version reached; the sum of all stamps (false unless this is the
-- last page); the names removed; name, version and record of each entry set;
-- name and version of each group deleted; and 1 if a purge is pending.
local since, size = '(' .. ARGV[1], tonumber(ARGV[2])
local state = redis.call('HMGET', head, 'version', 'sum', 'purge_target')
local version, sum, purgePending = state[1] or '0', state[2] or '0', state[3] ~= false

local changed = redis.call('ZRANGEBYSCORE', changes, since, version, 'WITHSCORES', 'LIMIT', 0, size)
if #changed == 2 * size then
  version, sum = changed[#changed], false
end
local groups = redis.call('ZRANGEBYSCORE', deletedGroups, since, version, 'WITHSCORES', 'LIMIT', 0, size)
if #groups == 2 * size then
  version, sum = groups[#groups], false
end

local entries = {}
for i = 1, #changed, 2 do
  local name, entryVersion = changed[i], changed[i + 1]
  if tonumber(entryVersion) > tonumber(version) then break end
  if not (purgePending and isDeletedWithGroup(name, entryVersion)) then
    entries[#entries + 1] = name
    entries[#entries + 1] = entryVersion
    entries[#entries + 1] = redis.call('HGET', records, name)
  end
end
return {version, sum, redis.call('ZRANGEBYSCORE', removals, since, version), entries, groups, purgePending and 1 or 0}
