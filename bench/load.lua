-- wrk's script: browser-sized requests, built once and sent in turn, and a summary in JSON.
-- Arguments: a file with a line "HOST PATH COOKIES" for each request, bytes to upload, "close" or "keep-alive",
-- and the fields that all requests share.
local requests = {}
local turn = 0

function init(args)
  local upload_bytes = tonumber(args[2])
  local body = string.rep("x", upload_bytes)
  for visitor in io.lines(args[1]) do
    local host, path, cookies = visitor:match("(%S+) (%S+) (.*)")
    local lines = {
      (upload_bytes > 0 and "POST " or "GET ") .. path .. " HTTP/1.1",
      "Host: " .. host,
      "Connection: " .. args[3],
      args[4],
      "Cookie: " .. cookies,
    }
    if upload_bytes > 0 then table.insert(lines, "Content-Length: " .. upload_bytes) end
    requests[#requests + 1] = table.concat(lines, "\r\n") .. "\r\n\r\n" .. body
  end
end

function request()
  turn = turn % #requests + 1
  return requests[turn]
end

function done(summary, latency)
  local errors = summary.errors
  print(string.format(
    '{"requests": %.0f, "bytes": %.0f, "p99_us": %.0f, ' ..
    '"errors": {"connect": %d, "read": %d, "write": %d, "status": %d, "timeout": %d}}',
    summary.requests, summary.bytes, latency:percentile(99),
    errors.connect, errors.read, errors.write, errors.status, errors.timeout))
end
