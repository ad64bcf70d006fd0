#!lua flags=allow-oom
-- Merges what key_read.lua returned into a usage key. Repeating it changes nothing.
--
-- ARGV  'string' or 'zset', the expiry time, then the items
local expiry = tonumber(ARGV[2])
if ARGV[1] == 'string' then
  redis.call('SET', KEYS[1], ARGV[3], 'NX')
else
  for i = 3, #ARGV do
    redis.call('ZADD', KEYS[1], 'NX', struct.unpack('<d', ARGV[i]), string.sub(ARGV[i], 9))
  end
end
if redis.call('PEXPIRETIME', KEYS[1]) < expiry then
  redis.call('PEXPIREAT', KEYS[1], expiry)
end
return 0
