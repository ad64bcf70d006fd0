-- A cell holds two counts, each with the time at which it expires. A cost never
-- expires earlier than it would in the store, and is never subtracted, so a key that
-- shares a cell is overcounted and never undercounted.

---@class Cell
---@field older number
---@field older_expiry number
---@field newer number
---@field newer_expiry number

---@return Cell
local function create_empty_cell()
  return {older = 0, older_expiry = 0, newer = 0, newer_expiry = 0}
end

--- Reads a cell, without the counts that have expired.
---@param packed string
---@param position number
---@param now number
---@return Cell
local function unpack_cell(packed, position, now)
  local older, older_expiry, newer, newer_expiry = struct.unpack('<dddd', packed, position)
  if newer_expiry <= now then
    newer, newer_expiry = 0, 0
  end
  if older_expiry <= now then
    return {older = newer, older_expiry = newer_expiry, newer = 0, newer_expiry = 0}
  end
  return {older = older, older_expiry = older_expiry, newer = newer, newer_expiry = newer_expiry}
end

---@param cell Cell
---@return string
local function pack_cell(cell)
  return struct.pack('<dddd', cell.older, cell.older_expiry, cell.newer, cell.newer_expiry)
end

--- Returns when all of a cell's counts have expired, or 0 if it is empty.
---@param cell Cell
---@return number
local function get_cell_expiry(cell)
  return math.max(cell.older_expiry, cell.newer_expiry)
end

---@param cell Cell
---@param cost number
---@param expiry number
local function add_to_cell(cell, cost, expiry)
  if cell.older == 0 or expiry <= cell.older_expiry then
    cell.older, cell.older_expiry = cell.older + cost, math.max(cell.older_expiry, expiry)
  else
    cell.newer, cell.newer_expiry = cell.newer + cost, math.max(cell.newer_expiry, expiry)
  end
end
