-- Declarations shared by every catalog script.
local head, records, changes, removals, deadlines, deletedGroups = KEYS[1], KEYS[2], KEYS[3], KEYS[4], KEYS[5], KEYS[6]

--- Reports whether the entry's group was deleted after the entry was written.
---@param name string
---@param version string the version that last set the entry
---@return boolean
local function isDeletedWithGroup(name, version)
  local separatorIndex = string.find(name, '/', 1, true)
  if not separatorIndex then return false end
  local deletionVersion = redis.call('ZSCORE', deletedGroups, string.sub(name, 1, separatorIndex - 1))
  return deletionVersion ~= false and tonumber(deletionVersion) > tonumber(version)
end

--- Deletes an entry from the records, their indexes and the checksum.
---@param name string
---@param stamp string
local function deleteRecord(name, stamp)
  redis.call('HDEL', records, name)
  redis.call('ZREM', changes, name)
  redis.call('ZREM', deadlines, name)
  redis.call('HINCRBY', head, 'sum', '-' .. stamp)
end
