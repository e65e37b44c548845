-- Exchanges the ghost cells of a periodic grid at every step, with and without computing meanwhile
local machines, redistribute = require "lib.machines", require "lib.redistribute"
local p = machines.params("clos", {
  across = { default = 4, type = "integer", min = 1, help = "ranks along each side" },
  tile = { default = 64, type = "integer", min = 1, help = "rows and columns of float64 on each rank" },
  steps = { default = 5, type = "integer", min = 1 },
  step = { default = "1ms", help = "the computation in one step that needs no ghosts" },
})
local side, ranks = p.across * p.tile, p.across * p.across
local layout = mxn.layout { shape = { side, side }, grid = { p.across, p.across }, ghost = { 1, 1 } }

local function value(i, j, step) return ((i - 1) % side * side + (j - 1) % side) * p.steps + step end

-- Visits the ring of cells that lies out cells beyond a box's edge.
local function ring(box, out, visit)
  local top, left, bottom, right = box.lower[1] - out, box.lower[2] - out, box.upper[1] + out, box.upper[2] + out
  for i = top, bottom do
    for j = left, right, (i == top or i == bottom) and 1 or right - left do visit(i, j) end
  end
end

for _, overlap in ipairs { false, true } do
  sim.reset()
  local m = machines.build(p, ranks)
  local port = mxn.new(m)
  local field = port:register { name = "field", layout = layout, nodes = redistribute.nodes(m, 1, ranks) }
  local halo = port:connect { from = field, to = field, from_every = 1, to_every = 1,
    schedule = mxn.halo { layout = layout, periodic = { true, true } } }
  halo:request()

  redistribute.spmd(field, function(part, node)
    local box = layout:patches(part.rank)[1]
    for step = 1, p.steps do
      ring(box, 0, function(i, j) part:set(i, j, value(i, j, step)) end)
      part:ready_begin()
      if overlap then node:compute(p.step) end
      assert(part:ready_end())
      if not overlap then node:compute(p.step) end
      ring(box, 1, function(i, j) assert(part:get(i, j) == value(i, j, step), "a ghost is wrong") end)
    end
  end)
  sim.run()
  local count = halo:counters()
  result {
    overlap = overlap, messages_per_step = count.messages / p.steps, kb_per_step = count.bytes / p.steps / KB,
    step_us = sim.now() / p.steps / us,
  }
end
