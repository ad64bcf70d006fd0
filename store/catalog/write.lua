-- Sets or removes one entry, and deletes up to 16 that have expired.
-- ARGV: name, and to set it: stamp, ttl in milliseconds (0 for none), value
-- Returns 1 if the name had a live entry.
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

local function remove(name)
  local record = redis.call('HGET', records, name)
  if not record then return 0 end
  local stamp, expires = string.match(record, '^(%d+) (%d+) ')
  local isLive = (expires == '0' or tonumber(expires) > now) and not isDeletedWithGroup(name, redis.call('ZSCORE', changes, name))
  deleteRecord(name, stamp)
  redis.call('ZADD', removals, redis.call('HINCRBY', head, 'version', 1), name)
  redis.call('ZREMRANGEBYRANK', removals, 0, -1001)
  redis.call('PEXPIRE', removals, 60000)
  return isLive and 1 or 0
end

local expired = redis.call('ZRANGEBYSCORE', deadlines, 0, now, 'LIMIT', 0, 16)
for i = 1, #expired do remove(expired[i]) end

local name, stamp = ARGV[1], ARGV[2]
local existed = remove(name)
if stamp then
  local expires = 0
  if ARGV[3] ~= '0' then
    expires = now + tonumber(ARGV[3])
    redis.call('ZADD', deadlines, expires, name)
  end
  redis.call('HSET', records, name, string.format('%s %.0f ', stamp, expires) .. ARGV[4])
  redis.call('HINCRBY', head, 'sum', stamp)
  redis.call('ZADD', changes, redis.call('HINCRBY', head, 'version', 1), name)
  redis.call('ZREM', removals, name)
end
return existed
