-- Completes a job, unless it was rescheduled while it was running.
--
-- KEYS  the queue, the subject index
-- ARGV  1 the job  2 its due time  3 its next due time, or ''
--       4 the subject to remove from the index, if any
if tonumber(redis.call('ZSCORE', KEYS[1], ARGV[1]) or '') ~= tonumber(ARGV[2]) then return 0 end
if ARGV[4] then redis.call('ZREM', KEYS[2], ARGV[4]) end
if ARGV[3] == '' then return redis.call('ZREM', KEYS[1], ARGV[1]) end
return redis.call('ZADD', KEYS[1], ARGV[3], ARGV[1])
