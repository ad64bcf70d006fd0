-- Sets a job's due time, and optionally adds its subject to the index.
--
-- KEYS  the queue, the subject index
-- ARGV  1 the job  2 its due time  3 the subject to index, if any
if ARGV[3] then redis.call('ZADD', KEYS[2], '0', ARGV[3]) end
return redis.call('ZADD', KEYS[1], ARGV[2], ARGV[1])
