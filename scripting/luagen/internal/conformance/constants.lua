local ONE_TENTH = 0.1
local ESCAPED_BYTES = '\255\0001\'\\\n'
