-- The time of a message and its acknowledge, on a cable and through a C104 (thesis Figure 3.1)
local streams = require "lib.streams"
local p = params {
  size = { default = { 4, 32, 64, 128, 256, 512, 1024 }, type = "size", help = "message sizes" },
  clock = { default = "20MHz", help = "the T9000s' clock" },
}

local function message_time(via, size)
  local a, b = streams.two_nodes(via, 1, { clock = p.clock })
  local meter = streams.meter(streams.rounds(size, 200))
  meter:pour(a, b, size, 1)
  return 1 / meter:rate()
end

for _, size in ipairs(p.size) do
  local cable, switch = message_time("cable", size), message_time("switch", size)
  result { bytes = size, cable_us = cable / us, switch_us = switch / us, extra_us = (switch - cable) / us }
end
plot.lines { x = "bytes", y = { "cable_us", "switch_us" } }
