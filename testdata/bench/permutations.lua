-- Random permutations in a row, of 0.5 to 2 MB, on a three-level InfiniBand fat tree. peer_simgrid_flows.cpp has the same.
local p = params {
  detail = { default = "fluid", choices = { "fluid", "packets" } },
  nodes = { default = 1024, help = "a quarter of the cube of a switch's ports" },
  rounds = 100,
  together = { default = true, help = "whether each round waits for all of the last; otherwise a node sends again when it has received" },
}
local m = machine.clos {
  nodes = p.nodes, ports = math.floor((4 * p.nodes) ^ (1 / 3) + 0.5), profile = "infiniband", detail = p.detail,
  link_rate = "200Gbit/s", cable_delay = 10 * ns, routing_delay = 100 * ns,
}

local draw = 1
---Draws as the peer does, with C++'s minstd_rand.
---@param limit integer
---@return integer
local function below(limit)
  draw = draw * 48271 % 2147483647
  return draw % limit
end

local flows, bytes, seconds = {}, 0, 0
for i, node in ipairs(m.nodes) do flows[i] = { from = node } end

local function shuffle()
  for _, flow in ipairs(flows) do flow.to, flow.bytes = flow.from, 500000 + below(1500001) end
  for i = #flows, 2, -1 do -- Sattolo's shuffle leaves no node sending to itself
    local flow, other = flows[i], flows[below(i - 1) + 1]
    flow.to, other.to = other.to, flow.to
  end
end

if p.together then
  for _ = 1, p.rounds do
    shuffle()
    for _, flow in ipairs(traffic.flows { machine = m, flows = flows }) do
      bytes, seconds = bytes + flow.bytes, seconds + flow.finish - flow.start
    end
  end
else
  local partners, sizes = {}, {}
  for round = 1, p.rounds do
    shuffle()
    partners[round], sizes[round] = {}, {}
    for i, flow in ipairs(flows) do partners[round][i], sizes[round][i] = flow.to, flow.bytes end
  end
  m:spmd(function(node)
    local id = node.id
    for round = 1, p.rounds do
      node:send(partners[round][id], blob(sizes[round][id]))
      local received = #node:recv()
      bytes = bytes + received
    end
    seconds = seconds + sim.now()
  end)
end
-- The mean is the time that one node spends on one round.
result { bytes = bytes, mean_us = seconds / (p.rounds * p.nodes) / us, simulated_us = sim.now() / us }
