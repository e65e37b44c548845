-- Where an FLink ring blocks when packets grow past the length rule, and which redesigns cure it
local ring = require "lib.flink"
local p = params {
  design = { default = { "ring", "big_fifo", "token" }, choices = ring.design_names, help = "the designs to compare" },
  nodes = { default = 4, type = "integer", min = 3, max = 256, help = "active nodes" },
  size = { default = { 244, 500, 1000, 4000 }, type = "size", help = "packet lengths, multiples of 4" },
  report = { default = false, help = "stop at the first blocked ring, with its report" },
}

-- Every node sends one packet to each other node, the furthest first.
local function all_to_all(m, bytes)
  for id, node in ipairs(m.nodes) do
    node:spawn(function()
      for hops = p.nodes - 1, 1, -1 do
        node.card:send { to = m.nodes[(id - 1 + hops) % p.nodes + 1].card.address, data = blob(bytes) }
      end
    end)
    node:spawn(function() for _ = 2, p.nodes do node.card:recv() end end)
  end
  sim.run()
end

for _, design in ipairs(p.design) do
  for _, bytes in ipairs(p.size) do
    local m = ring.build(design, p.nodes)
    local finished, problem = pcall(all_to_all, m, bytes)
    if not finished and (p.report or not problem:find("ring is blocked")) then error(problem, 0) end
    result {
      design = design, bytes = bytes, keeps_rule = bytes <= m.nodes[1].card.max_packet,
      outcome = finished and "done" or "blocked", time_us = sim.now() / us,
    }
  end
end
