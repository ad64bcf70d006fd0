#!lua
-- Runs the commands of one data type on KEYS[1], which may hold another type.
--
-- ARGV  the type, then two integers
local key, a, b = KEYS[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = tonumber(time[1]) * 1000 + math.floor(tonumber(time[2]) / 1000)
if ARGV[1] == 'string' then
  redis.call('SET', key, a, 'NX')
  local previous = redis.call('GET', key)
  if a > 2 then
    redis.call('SET', key, b / 4, 'KEEPTTL')
  elseif a > 0 then
    redis.call('SET', key, b, 'EX', a)
  elseif a > -3 then
    redis.call('SET', key, b, 'PXAT', now + 1000 * b + 1)
  else
    redis.call('SET', key, ARGV[3])
  end
  return {previous, redis.call('GET', key)}
elseif ARGV[1] == 'hash' then
  return {redis.call('HSET', key, a, b), redis.call('HDEL', key, b), redis.call('HGET', key, a), redis.call('HMGET', key, a, b)}
elseif ARGV[1] == 'set' then
  return {redis.call('SADD', key, a), redis.call('SREM', key, b), redis.call('SCARD', key)}
elseif ARGV[1] == 'list' then
  redis.call('LPOP', key)
  return {redis.call('RPUSH', key, a), redis.call('RPUSH', key, b), redis.call('LINDEX', key, a)}
elseif ARGV[1] == 'zset' then
  return {
    redis.call('ZADD', key, a, a), redis.call('ZADD', key, 'NX', a, b), redis.call('ZCARD', key),
    tonumber(redis.call('ZSCORE', key, a + 1) or 99), tonumber(redis.call('ZRANGE', key, -1, -1, 'WITHSCORES')[2]),
    redis.call('ZCOUNT', key, a, b), redis.call('ZRANGE', key, a, b), redis.call('ZRANGE', key, '-inf', b, 'BYSCORE'),
  }
elseif ARGV[1] == 'trim' then
  return {redis.call('ZREM', key, a), redis.call('ZREMRANGEBYRANK', key, a, a + 1), redis.call('ZREMRANGEBYSCORE', key, b, b + 1)}
elseif ARGV[1] == 'expiry' then
  return {redis.call('EXPIRE', key, a), redis.call('PEXPIRETIME', key), redis.call('PEXPIREAT', key, now + b), redis.call('EXISTS', key)}
end
return redis.call('UNLINK', key, KEYS[2])
