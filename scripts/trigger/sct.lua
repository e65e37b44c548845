-- Level 2 of the Silicon Tracker on a 512-node Clos: simulated, beside the thesis's extrapolation (Table 5.1)
local future = require "lib.future"
local p = params {
  uplinks = { default = 8, type = "integer", min = 1, max = 16, help = "links from each terminal switch to the centre" },
  networks = { default = 1, type = "integer", min = 1, max = 4, help = "parallel Clos networks" },
  link_rate = { default = "100Mbit/s", help = "the speed of every link" },
  feature_size = { default = "2KB", min = 1, help = "the size of a feature" },
  duration = { default = "5ms", min = "10us", help = "how long to measure" },
}

-- The thesis's method: 68% of the 1.2 GB/s that 8 uplinks from each of the buffers' 16 switches can carry.
local ceiling = 1.2 * GB * p.uplinks / 8 * p.networks * p.link_rate / (100 * Mbit)
local extrapolated = 0.68 * ceiling

local m = machine.clos { nodes = 512, per_switch = 16, uplinks = p.uplinks, networks = p.networks, link_rate = p.link_rate }
local simulated = future.level2(m, { duration = p.duration, feature_size = p.feature_size, ceiling = ceiling })
-- Features go to the extractors in turn, whichever event they are of, so one run serves every row.
for features = 1, 5 do
  local event = features * p.feature_size
  result {
    features = features, extrapolated_khz = extrapolated / event / kHz, simulated_khz = simulated / event / kHz,
    mb_per_s = simulated / MB, meets_100_khz = simulated / event >= 100 * kHz,
  }
end
plot.lines { x = "features", y = { "extrapolated_khz", "simulated_khz" } }
