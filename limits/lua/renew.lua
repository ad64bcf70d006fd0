#!lua flags=allow-oom
-- Restarts the window of a lease on one limit.
--
-- Reply the number of permits that the lease held
---@module 'algorithms'
---@module 'clock'
local now, _ = get_time()
local held = release_capacity(1, now, -get_cost(1), math.huge)
apply_limit(1, now, 0, -math.huge, held, math.huge)
return held
