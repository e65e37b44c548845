-- What the size of a packet does to level-2 traffic, and to raw uniform traffic
local future = require "lib.future"
local p = future.params {
  packet = { default = { 8, 16, 32, 64, 128, 512 }, type = "size", min = 1, max = 65536, help = "the most data in a packet" },
}

for _, packet in ipairs(p.packet) do
  local m = future.clos(p.nodes, { packet_size = packet })
  local level2 = future.level2(m, { duration = p.duration, feature_size = 1024, packet_size = packet })
  local raw = traffic.run { machine = future.clos(p.nodes, {}), packet = packet, load = 1, duration = p.duration, warmup = p.duration / 4 }
  result {
    packet_bytes = packet, level2_mb_per_s = level2 / MB, uniform_mb_per_s = raw.throughput / MB, transit_us = raw.transit.mean / us,
  }
end
plot.lines { x = "packet_bytes", y = { "level2_mb_per_s", "uniform_mb_per_s" }, log_x = true }
