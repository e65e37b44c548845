-- Software through-routing along a row of T9000s, beside the same row with a C104 at each node (thesis 2.3.3)
local streams = require "lib.streams"
local p = params {
  hops = { default = { 1, 2, 3, 4, 8 }, type = "integer", min = 1, max = 1000, help = "how far apart the two ends are" },
  size = { default = "32B", help = "the message size" },
}

local function message_time(hops, per_switch)
  sim.reset { seed = sim.seed() }
  local m = machine.grid { shape = { hops + 1 }, per_switch = per_switch }
  local meter = streams.meter(streams.rounds(p.size, 50))
  meter:pour(m.nodes[1], m.nodes[hops + 1], p.size, 1)
  return 1 / meter:rate()
end

for _, hops in ipairs(p.hops) do
  result { hops = hops, software_us = message_time(hops, 0) / us, c104_us = message_time(hops, 1) / us }
end
plot.lines { x = "hops", y = { "software_us", "c104_us" } }
