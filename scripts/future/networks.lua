-- Level-2 throughput on one to four parallel networks
local future = require "lib.future"
local p = future.params {
  networks = { default = { 1, 2, 3, 4 }, type = "integer", min = 1, max = 4, help = "parallel Clos networks" },
}

for _, networks in ipairs(p.networks) do
  local rate = future.level2(future.clos(p.nodes, { networks = networks }), { duration = p.duration })
  result { networks = networks, mb_per_s = rate / MB, each_mb_per_s = rate / networks / MB }
end
plot.lines { x = "networks", y = "mb_per_s" }
