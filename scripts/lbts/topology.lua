-- Topology-aware against global LBTS: a quick ring of federates beside a slow one that cannot reach it

local machines = require "lib.machines"
local p = machines.params("myrinet", {
  nodes = { default = 8, type = "integer", min = 2, help = "federates; the odd ones make the quick ring",
    unused = machines.with_topology },
  steps = { default = 20, type = "integer", min = 1, help = "time steps" },
  quick = { default = "1ms", help = "processor time for a step in the quick ring" },
  slow = { default = "10ms", help = "processor time for a step in the slow ring" },
})

for _, topology in ipairs { false, true } do
  sim.reset()
  local m, ended, rounds = machines.build(p, p.nodes), { quick = 0, slow = 0 }, 0
  local parts = m:spmd(function(node)
    local ring = node.id % 2 == 1 and "quick" or "slow"
    local onward = "to" .. (node.id + 2 <= #m.nodes and node.id + 2 or 2 - node.id % 2)
    local fed = rti.federate(node, {
      lookahead = 1, topology = topology, subscribe = { "to" .. node.id }, publish = { onward },
    })
    for time = 1, p.steps do
      node:compute(p[ring])
      fed:send(onward, time, blob(100))
      local _, events = fed:advance(time)
      assert(#events == 1)
    end
    fed:resign()
    return { ring = ring, ended = sim.now(), rounds = fed:counters().rounds }
  end)
  for _, part in ipairs(parts) do
    ended[part.ring], rounds = math.max(ended[part.ring], part.ended), math.max(rounds, part.rounds)
  end
  result {
    lbts = topology and "topology" or "global", quick_ring_ms = ended.quick / ms, slow_ring_ms = ended.slow / ms,
    rounds = rounds,
  }
end
