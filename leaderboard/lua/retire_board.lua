#!lua flags=allow-oom
-- Deletes a board's state, and lists its generation to be purged.
--
-- KEYS  the revision, the set of deleted generations, the state
-- ARGV  1 the expected revision  2 the generation
if redis.call('GET', KEYS[1]) ~= ARGV[1] then
  return false
end
redis.call('DEL', KEYS[1], KEYS[3])
return redis.call('SADD', KEYS[2], ARGV[2])
