#!lua
-- Stores the times of closed seasons, or replies null if the board has changed.
--
-- KEYS  the revision, the hash of archived seasons
-- ARGV  1 the expected revision, then each season's id and times
if redis.call('GET', KEYS[1]) ~= ARGV[1] then
  return false
end
for i = 2, #ARGV, 2 do
  redis.call('HSET', KEYS[2], ARGV[i], ARGV[i + 1])
end
return true
