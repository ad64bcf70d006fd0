#!lua flags=allow-oom
-- Replies 1 if the player of an inline idempotency record cannot have been erased: they
-- have an entry that precedes every erasure. Otherwise removes the reply from the record,
-- and replies 0.
--
-- KEYS  the record, then the players hash of each of its periods
-- ARGV  1 the player  2 the timestamp of the first erasure, or ''
for i = 2, #KEYS do
  local entry = redis.call('HGET', KEYS[i], ARGV[1])
  if entry and (ARGV[2] == '' or struct.unpack('>I7', entry, #entry - 6) < struct.unpack('>I7', ARGV[2])) then
    return 1
  end
end
if redis.call('EXISTS', KEYS[1]) == 1 then
  redis.call('SET', KEYS[1], struct.pack('>I5', 0), 'KEEPTTL')
end
return 0
