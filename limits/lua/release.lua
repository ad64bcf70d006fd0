#!lua flags=allow-oom
-- Releases a lease, or undoes the charge made at the time in the extra argument.
--
-- Reply the capacity that this freed
---@module 'algorithms'
---@module 'clock'
local now, _ = get_time()
local count, freed = count_limits(), 0
local charged_at = #ARGV > 3 * count and tonumber(ARGV[#ARGV]) or math.huge
for i = 1, count do
  freed = freed + release_capacity(i, now, -get_cost(i), charged_at)
end
return freed
