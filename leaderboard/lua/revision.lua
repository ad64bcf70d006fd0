-- A script that depends on a node's cached state of a board replies null if that
-- state is out of date. Its keys and arguments start alike:
--
-- KEYS  the revision, the set of periods, then four keys for each period (see entry.lua)
-- ARGV  1 the expected revision
--       2 the packed seconds from and until which those periods are the current ones,
--         or '' if they depend on no calendar
--       3 the ranking

---@return boolean
local function is_revision_current()
  if redis.call('GET', KEYS[1]) ~= ARGV[1] then
    return false
  elseif ARGV[2] == '' then
    return true
  end
  local seconds = tonumber(redis.call('TIME')[1])
  local valid_from, valid_until = struct.unpack('>I5I5', ARGV[2])
  return seconds >= valid_from and seconds < valid_until
end
