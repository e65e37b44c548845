-- ATLAS benchmark 1.3: every node sends to every other at once (thesis Figure 5.14)
local atlas = require "lib.atlas"
local p = params {
  machine = atlas.machine_param,
  nodes = { default = { 4, 8, 16, 32 }, type = "integer", min = 2, max = 112, help = "nodes that take part" },
  size = { default = { 1, 64, 256, 1024 }, type = "size", help = "message sizes" },
}

for _, count in ipairs(p.nodes) do
  for _, size in ipairs(p.size) do
    local time = atlas.all_to_all(p.machine, size, count)
    result { nodes = count, bytes = size, time_us = time / us, mb_per_s = size * count * (count - 1) / time / MB }
  end
end
plot.lines { x = "bytes", y = "time_us", by = "nodes", log_x = true, log_y = true }
