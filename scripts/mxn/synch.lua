-- Synch against NoSynch under load imbalance: what it costs for a viewer's snapshots to be of one step
local machines, redistribute = require "lib.machines", require "lib.redistribute"
local p = machines.params("clos", {
  ranks = { default = 8, type = "integer", min = 1, help = "the simulation's ranks" },
  steps = { default = 100, type = "integer", min = 1 },
  step = { default = "1ms", min = "1ns", help = "the mean computation in one step" },
  imbalance = { default = { 0, 0.3, 0.9 }, min = 0, max = 0.99, help = "the most that a step differs from it, as a share" },
  interval = { default = "20ms", min = "1ns", help = "the viewer's pause between snapshots" },
})

local function run(imbalance, synch)
  sim.reset()
  local m = machines.build(p, p.ranks + 1)
  local port, shape = mxn.new(m), { 16 * p.ranks }
  local field = port:register { name = "field", layout = mxn.layout { shape = shape, grid = { p.ranks } },
    nodes = redistribute.nodes(m, 1, p.ranks) }
  local screen = port:register { name = "screen", layout = mxn.layout { shape = shape }, nodes = { m.nodes[p.ranks + 1] } }
  local connection = port:connect { from = field, to = screen, from_synch = synch }
  -- A simulation stops the viewer as soon as any rank has finished. Live, the viewer learns of the end from the release.
  local ending = false

  local function simulate(part, node)
    local random = sim.random("load" .. part.rank)
    for step = 1, p.steps do
      node:compute(p.step * (1 + imbalance * random:uniform(-1, 1)))
      part:fill(step)
      part:ready()
    end
    local finished = sim.now()
    ending = not sim.live()
    connection:release { by = part } -- frees the viewer, if it waits for a rank that has finished
    return finished
  end
  local function view(part)
    local seen = { snapshots = 0, torn = 0 }
    while true do
      sim.sleep(p.interval)
      if ending or not pcall(connection.request, connection) or not part:ready() then return seen end
      local mixed = false
      for _, step in ipairs(part:read()) do mixed = mixed or step ~= part[1] end
      seen.snapshots, seen.torn = seen.snapshots + 1, seen.torn + (mixed and 1 or 0)
    end
  end
  local outcomes = m:spmd(function(node)
    if node.id <= p.ranks then return simulate(field:part(node.id), node) end
    if node.id == p.ranks + 1 then return view(screen:part(1)) end
  end)
  sim.run()
  local finished, seen = 0, outcomes[p.ranks + 1]
  for rank = 1, p.ranks do finished = math.max(finished, outcomes[rank]) end
  result {
    imbalance = imbalance, synch = synch, time_ms = finished / ms, snapshots = seen.snapshots, torn = seen.torn,
    control_messages = connection:counters().control,
  }
end

for _, imbalance in ipairs(p.imbalance) do
  run(imbalance, "nosynch")
  run(imbalance, "synch")
end
plot.lines { x = "imbalance", y = "time_ms", by = "synch" }
