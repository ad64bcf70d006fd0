-- A wrk script that sends the requests of a file, each once, and then stops wrk. The keys
-- in the file are random. Reading them in advance keeps wrk's cost per request low, and
-- stopping at a request count gives both servers the same data.
--
-- Arguments: the path of the file, the length of each request in bytes, and the connection count.
local ffi = require('ffi')
ffi.cdef('int getpid(void); int kill(int pid, int signal);')
local SIGINT = 2

local requests, call_count, connection_count = {}, 0, 0

---@param args string[]
function init(args)
  local file, request_length = assert(io.open(args[1], 'rb')), tonumber(args[2])
  for request in file:lines(request_length) do
    requests[#requests + 1] = request
  end
  file:close()
  connection_count = tonumber(args[3])
end

--- Returns the next request. After the last one it returns an empty string, which leaves the
--- connection idle, and it stops wrk when all are idle. If wrk closed a connection with a request
--- in flight, webdis could send the response to a later connection.
---@return string
function request()
  call_count = call_count + 1
  if call_count == #requests + connection_count then
    wrk.thread:stop()
    ffi.C.kill(ffi.C.getpid(), SIGINT) -- The main thread otherwise sleeps until --duration.
  end
  return requests[call_count] or ''
end

--- Prints the requests per second. Exits with 1 after a status of 400 or above, or a socket error.
---@param summary {requests: integer, duration: integer, errors: table<string, integer>}
function done(summary)
  for kind, count in pairs(summary.errors) do
    if count > 0 then
      io.stderr:write(string.format('expected no %s errors, got %d\n', kind, count))
      os.exit(1)
    end
  end
  print(string.format('requests_per_second=%f', summary.requests / summary.duration * 1e6))
end
