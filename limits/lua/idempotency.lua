-- With a request id, the extra argument is the request's 16-byte digest, and the key
-- after the limits' is its record. A record is MessagePack: the digest, then an array
-- of each limit's 24-byte packed result.

local RECORD_TTL_SECONDS = '86400'

--- Returns the record of an earlier attempt, if there is one.
---@param count number
---@return string|false
local function find_record(count)
  if #ARGV == 3 * count then
    return false
  end
  local record = redis.call('GET', KEYS[count + 1])
  if record then -- Written again, so that a wait for replicas also covers the first attempt.
    redis.call('SET', KEYS[count + 1], record, 'KEEPTTL')
  end
  return record
end

---@param record string
---@return boolean
local function has_same_digest(record)
  return string.sub(record, 2, 17) == ARGV[#ARGV]
end

---@param count number
---@return string
local function pack_array_header(count)
  return count < 16 and struct.pack('>B', 144 + count) or struct.pack('>BI2', 220, count)
end

--- Replaces results with the recorded ones, unless the number of limits has changed since.
---@param record string
---@param results string[]
local function restore_results(record, results)
  local offset = 17 + #pack_array_header(#results)
  if #record == offset + 25 * #results then
    for i = 1, #results do
      results[i] = string.sub(record, offset + 25 * i - 23, offset + 25 * i)
    end
  end
end

--- Stores the record, if the request has an id.
---@param results string[]
local function save_record(results)
  if #ARGV > 3 * #results then
    local record = '\176' .. ARGV[#ARGV] .. pack_array_header(#results) .. '\184' .. table.concat(results, '\184')
    redis.call('SET', KEYS[#results + 1], record, 'EX', RECORD_TTL_SECONDS)
  end
end
