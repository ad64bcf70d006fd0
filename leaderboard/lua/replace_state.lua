#!lua
-- Replaces a board's state, or replies null if the board has changed.
--
-- KEYS  the revision, the set of periods, the state
-- ARGV  1 the expected revision, or '' for no board  2 the new revision  3 the new state
--       4 if it matters, the expected number of periods with scores
if (redis.call('GET', KEYS[1]) or '') ~= ARGV[1] or #ARGV > 3 and redis.call('SCARD', KEYS[2]) ~= tonumber(ARGV[4]) then
  return false
end
redis.call('SET', KEYS[1], ARGV[2])
redis.call('SET', KEYS[3], ARGV[3])
return true
