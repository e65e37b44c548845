-- Sending the same data to every node of an FLink ring: one GWR against an LWR to each
local ring = require "lib.flink"
local p = params {
  design = { default = { "ring", "master_slave" }, choices = ring.design_names, help = "the modes and redesigns to compare" },
  nodes = { default = { 2, 4, 8, 16 }, type = "integer", min = 2, max = 256, help = "active nodes" },
  size = { default = "32KiB", min = 4, help = "the size of the data, a multiple of 4" },
}

for _, design in ipairs(p.design) do
  for _, nodes in ipairs(p.nodes) do
    local global = ring.distribute(ring.build(design, nodes), p.size, "GWR")
    local separate = ring.distribute(ring.build(design, nodes), p.size, "LWR")
    result {
      design = design, nodes = nodes, gwr_us = global / us, lwr_us = separate / us,
      gwr_mb_per_s = p.size / global / MB, speedup = separate / global,
    }
  end
end
plot.lines { x = "nodes", y = { "gwr_us", "lwr_us" }, by = "design" }
