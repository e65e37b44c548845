-- FLink's throughput against the number of active nodes, for each mode and proposed redesign
local ring = require "lib.flink"
local p = params {
  design = { default = ring.design_names, choices = ring.design_names, help = "the modes and redesigns to compare" },
  nodes = { default = { 2, 3, 4, 8, 16 }, type = "integer", min = 2, max = 256, help = "active nodes" },
  size = { default = "64KiB", min = 256, help = "what each node sends in all" },
}

for _, design in ipairs(p.design) do
  for _, nodes in ipairs(p.nodes) do
    local m = ring.build(design, nodes)
    local gather = ring.exchange(m, p.size, function(_, to) return to == 1 end)
    -- In master/slave mode, the master passes on what one slave sends to another.
    local all_to_all = ring.exchange(m, math.floor(p.size / (nodes - 1)), function() return true end)
    result {
      design = design, nodes = nodes, max_packet_bytes = m.nodes[1].card.max_packet,
      gather_mb_per_s = gather / MB, all_to_all_mb_per_s = all_to_all / MB,
    }
  end
end
plot.lines { x = "nodes", y = "gather_mb_per_s", by = "design" }
plot.lines { x = "nodes", y = "all_to_all_mb_per_s", by = "design" }
