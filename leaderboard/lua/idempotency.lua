-- A player's reply list holds the replies to their posts that had a request id, oldest
-- first. An element is a 5-byte sequence number, a 5-byte expiry time in seconds, a
-- 22-byte id that is unique to the request, and the reply. An idempotency record holds
-- the sequence number, or, if it is longer, an inline reply.

local RECORD_TTL_SECONDS = '86400'

--- Returns the stored reply, or '' if the list does not hold that request.
---@param list_key string
---@param record string
---@param reply_id string
---@return string
local function find_reply(list_key, record, reply_id)
  local first = redis.call('LINDEX', list_key, '0')
  if not first then
    return ''
  end
  local element = redis.call('LINDEX', list_key, struct.unpack('>I5', record) - struct.unpack('>I5', first))
  if not element or string.sub(element, 11, 32) ~= reply_id then
    return ''
  end
  return string.sub(element, 33)
end

--- Appends a reply, removes up to two expired ones, and returns the record.
---@param list_key string
---@param reply_id string
---@param reply string
---@param now number Unix seconds
---@return string
local function append_reply(list_key, reply_id, reply, now)
  local last = redis.call('LINDEX', list_key, '-1')
  local sequence = last and struct.unpack('>I5', last) + 1 or 0
  local length = redis.call('RPUSH', list_key, struct.pack('>I5I5c0c0', sequence, now + tonumber(RECORD_TTL_SECONDS), reply_id, reply))
  redis.call('EXPIRE', list_key, RECORD_TTL_SECONDS)
  for _ = 1, math.min(2, length - 1) do
    if struct.unpack('>I5', redis.call('LINDEX', list_key, '0'), 6) >= now then
      break
    end
    redis.call('LPOP', list_key)
  end
  return struct.pack('>I5', sequence)
end
