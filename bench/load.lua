-- wrk's script: browser-sized requests, built once and sent in turn, and a summary in JSON.
-- Arguments: a file with a line "HOST PATH COOKIES" for each request, bytes to upload, "close" or "keep-alive".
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
      "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0 Safari/537.36",
      "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8",
      "Accept-Encoding: gzip, deflate, br",
      "Accept-Language: en-GB,en;q=0.9",
      "Referer: https://www.example.com/shop/basket",
      "Sec-Fetch-Site: same-origin",
      "Sec-Fetch-Mode: navigate",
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
