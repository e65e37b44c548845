-- A planted bug: an event builder trusts a C104 to serve packets that arrive together in order of port
local p = params { fixed = { default = false, help = "always place a fragment by its sender" } }

local m = machine.switch { nodes = 3 }
local builder = m.nodes[3]

for id, half in ipairs { "head", "tail" } do
  m.nodes[id]:spawn("detector" .. id, function() m.nodes[id]:send(builder, half) end)
end

builder:spawn("builder", function()
  local first, from = builder:recv()
  local start = sim.now()
  local second = builder:recv()
  local together = sim.now() - start < 5 * us
  if from.id == 2 and (p.fixed or not together) then first, second = second, first end
  assert(first .. second == "headtail", "the halves of the event are swapped")
  result { event = first .. second, apart_us = (sim.now() - start) / us }
end)

sim.run()
