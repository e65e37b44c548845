-- The cost of a multicast to every node, and of a barrier, against the number of nodes

local machines = require "lib.machines"
local p = machines.params("clos", {
  nodes = { default = { 2, 4, 8, 16, 32 }, type = "integer", min = 1, help = "machine sizes; a topology file has its own",
    unused = machines.with_topology },
  size = { default = "256B", help = "the message" },
  fanout = { default = 2, type = "integer", min = 1, help = "children of each node in the barrier's tree" },
})

--- Runs act(node) on every node at once, and returns the microseconds until the last has finished, and the first's result.
local function timed(m, act)
  local began = sim.now()
  local results = m:spmd(act)
  return (sim.now() - began) / us, results[1]
end

for _, nodes in ipairs(p.topology and { 1 } or p.nodes) do
  sim.reset()
  local m, kits = machines.build(p, nodes), {}
  for i, node in ipairs(m.nodes) do kits[i] = rti.init(node, { libraries = { "mcast" }, fanout = p.fanout }) end
  m.nodes[1]:spawn(function() kits[1].mcast:create("all") end):join()
  local join_us = timed(m, function(node)
    node.vars.group = kits[node.id].mcast:find("all", { send = node.id == 1 })
    node.vars.group:subscribe(function() node.vars.heard = true end)
  end)
  local multicast_us, copies = timed(m, function(node)
    local sent = node.id == 1 and node.vars.group:send(blob(p.size))
    kits[node.id]:tick_until(function() return node.vars.heard end)
    return sent
  end)
  local barrier_us = timed(m, function(node) kits[node.id].mcast:barrier() end)
  result { nodes = #m.nodes, copies = copies, multicast_us = multicast_us, barrier_us = barrier_us, join_us = join_us }
end
plot.lines { x = "nodes", y = { "multicast_us", "barrier_us" } }
