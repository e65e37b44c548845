-- The share of the processor that sending takes from a computation (thesis Table 3.2)
local streams = require "lib.streams"
local p = params {
  size = { default = { 4, 32, 64, 128, 256, 512, 1024, 10240 }, type = "size", help = "message sizes" },
}

for _, size in ipairs(p.size) do
  local a, b = streams.two_nodes("switch", 1)
  local meter = streams.meter(streams.rounds(size, 300))
  meter:pour(a, b, size, 1)
  local work = math.max(2 * ms, size * us)
  local worker = a:spawn({ name = "worker", priority = "low" }, function()
    local began = sim.now()
    a:compute(work)
    return sim.now() - began
  end)
  local rate = meter:rate()
  local left = work / worker:join()
  result {
    bytes = size, load_percent = 100 * (1 - left), rate_khz = rate / kHz,
    message_us = 1 / rate / us, computing_us = left / rate / us,
  }
end
plot.lines { x = "bytes", y = "load_percent", log_x = true }
