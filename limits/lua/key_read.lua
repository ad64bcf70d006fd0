#!lua flags=no-writes
-- Reads a usage key: a string, or with ARGV a sorted set's members between two ranks.
--
-- Reply null if it does not exist; otherwise its expiry time, and an array of the string
--       or of each member after its packed score
local expiry = redis.call('PEXPIRETIME', KEYS[1])
if expiry < 0 then
  return false
end
---@type string[]
local items = {}
if #ARGV == 0 then
  items[1] = redis.call('GET', KEYS[1])
else
  for _, member in ipairs(redis.call('ZRANGE', KEYS[1], ARGV[1], ARGV[2])) do
    items[#items + 1] = struct.pack('<dc0', tonumber(redis.call('ZSCORE', KEYS[1], member)), member)
  end
end
return {expiry, items}
