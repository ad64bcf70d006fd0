-- An encoded score has 8 bytes for each column. A Lua number holds 53 bits, so a column
-- is handled in 32-bit halves. The operator < is no use: it follows the server's locale.

local HALF_RANGE = 4294967296

---@param score string
---@param other string
---@return boolean
local function is_better(score, other)
  for offset = 1, #score, 8 do
    local high, low = struct.unpack('>I4I4', score, offset)
    local other_high, other_low = struct.unpack('>I4I4', other, offset)
    if high ~= other_high or low ~= other_low then
      return high < other_high or high == other_high and low < other_low
    end
  end
  return false
end

--- Adds a posted score to the one in an entry, if there is one.
---@param posted string
---@param entry string|false
---@param bounds string for each column, the encodings of zero and of its two bounds
---@return string sum
---@return number failed_column the first column that would leave its bounds, or 0
local function add_scores(posted, entry, bounds)
  local sum = ''
  for offset = 1, #posted, 8 do
    local zero_high, zero_low, min_high, min_low, max_high, max_low = struct.unpack('>I4I4I4I4I4I4', bounds, 3 * offset - 2)
    local high, low = struct.unpack('>I4I4', posted, offset)
    if entry then
      local stored_high, stored_low = struct.unpack('>I4I4', entry, offset)
      low = low + stored_low - zero_low
      local carry = math.floor(low / HALF_RANGE)
      high, low = high + stored_high - zero_high + carry, low - carry * HALF_RANGE
    end
    if high < min_high or high == min_high and low < min_low or high > max_high or high == max_high and low > max_low then
      return '', (offset + 7) / 8
    end
    sum = sum .. struct.pack('>I4I4', high, low)
  end
  return sum, 0
end
