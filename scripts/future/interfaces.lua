-- Level-2 throughput with better and worse interfaces between the nodes and the same network
local future = require "lib.future"
local p = future.params({}, "3ms")

for _, interface in ipairs {
  { "ideal", { vcp_latency = 0, vcp_time = 0, packet_time = 0, byte_time = 0, io_time = 0, context_switch_time = 0 } },
  { "T9000, 50 MHz", { clock = 50 * MHz } },
  { "T9000, 20 MHz", {} },
  { "T9000, uncached memory", { memory = "uncached" } },
  { "PowerPC 604 under LynxOS", { processor = "powerpc604" } },
  { "driver, 100 us a message", { io_time = 100 * us } },
  { "software, 20 us a packet", { packet_time = 20 * us } },
} do
  local name, options = unpack(interface)
  local row = { interface = name }
  options.uplinks = 8 -- a full Clos, so that the network is not the limit
  for _, size in ipairs { 64, 1024 } do
    row["mb_per_s_at_" .. size] = future.level2(future.clos(p.nodes, options), { duration = p.duration, feature_size = size }) / MB
  end
  result(row)
end
