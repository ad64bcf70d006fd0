#!lua flags=no-writes
-- Returns the names of the commands that the ACL user may not run, or that the
-- server does not have. It runs none of them.
-- ARGV: commands, each with space-separated arguments of a valid arity
local denied = {}
if not redis.acl_check_cmd then return denied end
for _, line in ipairs(ARGV) do
  local command = {}
  for argument in string.gmatch(line, '%S+') do command[#command + 1] = argument end
  local exists, allowed = pcall(redis.acl_check_cmd, unpack(command))
  if not (exists and allowed) then denied[#denied + 1] = command[1] end
end
return denied
