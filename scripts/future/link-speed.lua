-- Level-2 throughput with faster links, behind the T9000 as it was built and as it was planned
local future = require "lib.future"
local p = future.params {
  link_rate = { default = { "100Mbit/s", "200Mbit/s", "1Gbit/s" }, help = "speeds of link" },
  clock = { default = { "20MHz", "50MHz" }, help = "clocks of the T9000s" },
}

for _, clock in ipairs(p.clock) do
  for _, link_rate in ipairs(p.link_rate) do
    local m = future.clos(p.nodes, { link_rate = link_rate, clock = clock })
    local rate = future.level2(m, { duration = p.duration })
    result { clock_mhz = clock / MHz, link_mbit_per_s = link_rate / Mbit, mb_per_s = rate / MB }
  end
end
plot.lines { x = "link_mbit_per_s", y = "mb_per_s", by = "clock_mhz", log_x = true }
