-- Marks every entry of a group as deleted, in constant time. purge.lua frees them.
-- ARGV: group
if redis.call('EXISTS', records) == 0 then return 0 end
local version = redis.call('HINCRBY', head, 'version', 1)
redis.call('ZADD', deletedGroups, version, ARGV[1])
redis.call('HSET', head, 'purge_target', version)
return 0
