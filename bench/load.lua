-- Sends calls, each with a fresh id and fresh arguments, and counts what is not a success.
-- Its argument is a file of requests to take turns with, in which @N@ stands for a counter.

local templates, sent = {}, 0
failures, first_failure = 0, ""

function init(args)
  local file = assert(io.open(args[1], "rb"))
  for request in file:read("*a"):gmatch("([^%z]+)") do
    templates[#templates + 1] = { request:match("^(.-)@N@(.-)@N@(.*)$") }
  end
  file:close()
end

function request()
  sent = sent + 1
  -- Always ten digits, so that Content-Length holds.
  local number, parts = tostring(1000000000 + sent), templates[sent % #templates + 1]
  return parts[1] .. number .. parts[2] .. number .. parts[3]
end

function response(status, _, body)
  -- Only the upstream's own result says one of these.
  local is_result = body:find('"isError":false', 1, true) or body:find('"finish_reason"', 1, true)
  if status ~= 200 or not is_result then
    failures = failures + 1
    if failures == 1 then first_failure = status .. " " .. body:sub(1, 400) end
  end
end

local only_thread

function setup(thread)
  only_thread = thread
end

function done(summary, latency)
  local errors, failed = summary.errors, only_thread:get("failures")
  if failed > 0 then io.stderr:write("first failure: ", only_thread:get("first_failure"), "\n") end
  io.write(string.format(
    '{"successes": %d, "failures": %d, "seconds": %f, "p50": %d, "p99": %d}\n',
    summary.requests - failed,
    failed + errors.connect + errors.read + errors.write + errors.timeout,
    summary.duration / 1e6, latency:percentile(50), latency:percentile(99)))
end
