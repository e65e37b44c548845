-- How many workers one gateway can feed (thesis 4.9.1)
local cplear = require "lib.cplear"
local p = params {
  workers = { default = { 1, 5, 13, 16, 20 }, type = "integer", min = 1, max = 1000, help = "sizes of farm" },
  gateways = { default = 1, type = "integer", min = 1, max = 100, help = "links to T805s" },
  duration = { default = "60s", min = "1ms", help = "how long to measure each" },
}

for _, workers in ipairs(p.workers) do
  local rates = cplear.measure(cplear.start { workers = workers, gateways = p.gateways }, 45, p.duration)
  result {
    workers = workers, events_hz = rates.events, each_hz = rates.events / workers, gateway_percent = 100 * rates.load,
    limit = rates.load > 0.99 and "gateway" or "computing",
  }
end
plot.lines { x = "workers", y = "events_hz" }
