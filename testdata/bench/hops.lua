-- The mean number of links that a packet of raw.lua crosses.
local m = machine.clos { nodes = params { nodes = 256 }.nodes }
local random, samples, total = sim.random("pairs"), 5000, 0
for _ = 1, samples do
  local from = random:int(1, #m.nodes)
  local to = (from + random:int(0, #m.nodes - 2)) % #m.nodes + 1
  total = total + #m:route(m.nodes[from], m.nodes[to])
end
result { hops = total / samples }
