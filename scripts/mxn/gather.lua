-- Gathers every nth frame of a simulation to one viewer, and shows how much that slows the simulation
local machines, redistribute = require "lib.machines", require "lib.redistribute"
local p = machines.params("clos", {
  ranks = { default = 8, type = "integer", min = 1, help = "the simulation's ranks" },
  side = { default = 96, type = "integer", min = 1, help = "rows and columns of float32" },
  steps = { default = 16, type = "integer", min = 1, help = "the simulation's steps" },
  step = { default = "5ms", min = "1ns", help = "the computation in one step" },
  every = { default = { 1, 2, 4, 16 }, type = "integer", min = 1, help = "steps between frames" },
})

for _, every in ipairs(p.every) do
  sim.reset()
  local m, shape = machines.build(p, p.ranks + 1), { p.side, p.side }
  local port = mxn.new(m)
  local field = port:register { name = "field", type = "float32", nodes = redistribute.nodes(m, 1, p.ranks),
    layout = mxn.layout { shape = shape, grid = { p.ranks, 1 }, dist = { "cyclic", "none" } } }
  local screen = port:register { name = "screen", type = "float32", nodes = { m.nodes[p.ranks + 1] },
    layout = mxn.layout { shape = shape } }
  local frames = math.ceil(p.steps / every)
  port:connect { from = field, to = screen, from_every = every, to_every = 1 }:request()

  redistribute.spmd(field, function(part, node)
    for step = 1, p.steps do
      node:compute(p.step)
      part:fill(step)
      assert(part:ready())
    end
  end)
  redistribute.spmd(screen, function(part)
    for frame = 1, frames do
      assert(part:ready())
      for _, value in ipairs(part:read()) do assert(value == 1 + (frame - 1) * every, "the frame is torn") end
    end
  end)
  sim.run()
  result { every = every, frames = frames, time_ms = sim.now() / ms, slowdown = sim.now() / (p.steps * p.step) }
end
plot.lines { x = "every", y = "slowdown", x_label = "steps between frames" }
