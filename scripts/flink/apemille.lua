-- The 64 PCs of APEmille on one FLink ring: synchronising them, loading data, and collecting results
local ring = require "lib.flink"
local p = params {
  design = {
    default = { "ring", "master_slave", "token", "redesign" }, choices = ring.design_names,
    help = "the modes and redesigns to compare",
  },
  nodes = { default = 64, type = "integer", min = 2, max = 256, help = "PCs" },
  size = { default = "2KiB", min = 4, help = "the data for and from each PC, a multiple of 4" },
}

-- The master sends RRS to every PC, and waits for all their TOKs.
local function synchronise(m)
  m:spmd(function(node)
    if node.id > 1 then
      node.card:recv()
      return node.card:send { type = "TOK", to = 1 }
    end
    for i = 2, p.nodes do node.card:send { type = "RRS", to = m.nodes[i].card.address } end
    for _ = 2, p.nodes do node.card:recv() end
  end)
  return sim.now()
end

for _, design in ipairs(p.design) do
  local function fresh() return ring.build(design, p.nodes) end
  result {
    design = design,
    max_packet_bytes = fresh().nodes[1].card.max_packet,
    synchronise_us = synchronise(fresh()) / us,
    broadcast_mb_per_s = p.size / ring.distribute(fresh(), p.size, "GWR") / MB,
    gather_mb_per_s = ring.exchange(fresh(), p.size, function(_, to) return to == 1 end) / MB,
  }
end
