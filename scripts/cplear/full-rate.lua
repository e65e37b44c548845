-- The workers and gateways that CPLEAR's whole event rate needs (thesis 4.11)
local cplear = require "lib.cplear"
local p = params {
  rate = { default = "450Hz", min = 1, max = 1e4, help = "the experiment's event rate" },
  processor = { default = { "t9000", "transalpha" }, choices = { "t9000", "transalpha", "powerpc603", "powerpc604" }, help = "workers" },
  links = { default = 12, type = "integer", min = 1, help = "the gateway links that the C100s offer" },
  duration = { default = "120s", min = "10s", help = "how long to measure each small farm" },
}

-- The whole farm is slow to simulate, so two small ones size it; cplear/farm can run the answer.
local function events_hz(options)
  options.gateways, options.mode = 1, "playback"
  return cplear.measure(cplear.start(options), 15, p.duration).events
end

local gateway_hz = events_hz { workers = 4, processor = "transalpha" } -- far more than it can feed
for _, processor in ipairs(p.processor) do
  local worker_hz = events_hz { workers = 1, processor = processor, feed = "t9000" }
  local gateways = math.ceil(p.rate / gateway_hz)
  result {
    processor = processor, worker_hz = worker_hz, workers = math.ceil(p.rate / worker_hz),
    gateway_hz = gateway_hz, gateways = gateways, hz_on_links = math.min(p.rate, p.links * gateway_hz),
    limit = gateways > p.links and "gateway" or "computing",
  }
end
