---@module 'entry'

--- Deletes the periods in KEYS, whose ids end ARGV, and returns how many had scores.
---@return number
local function delete_periods()
  local count, deleted_count = (#KEYS - 2) / 4, 0
  for i = 1, count do
    local base = FIRST_PERIOD + 4 * (i - 1)
    redis.call('UNLINK', KEYS[base], KEYS[base + 1], KEYS[base + 2], KEYS[base + 3])
    deleted_count = deleted_count + redis.call('SREM', KEYS[2], ARGV[#ARGV - count + i])
  end
  return deleted_count
end
