#!lua flags=allow-oom
-- Deletes whole periods of a deleted board's generation, which has no revision.
---@module 'periods'
return delete_periods()
