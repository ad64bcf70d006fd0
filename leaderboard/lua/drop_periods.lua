#!lua flags=allow-oom
-- Deletes whole periods of a board.
---@module 'periods'
---@module 'revision'
if not is_revision_current() then
  return false
end
return delete_periods()
