-- Couples two parallel heat solvers that step at different rates, and checks them against a serial program
-- Each has half of a plate whose rim is held at zero. They swap the columns at the seam once a period.
local machines, redistribute = require "lib.machines", require "lib.redistribute"
local p = machines.params("clos", {
  west = { default = 3, type = "integer", min = 1, help = "ranks of the west solver" },
  east = { default = 2, type = "integer", min = 1, help = "ranks of the east solver" },
  west_steps = { default = 4, type = "integer", min = 1, help = "its steps in one period" },
  east_steps = { default = 5, type = "integer", min = 1, help = "its steps in one period" },
  side = { default = 16, type = "integer", min = 1, help = "rows and columns of each half" },
  periods = { default = 10, type = "integer", min = 1 },
  cell = { default = "2us", help = "the computation for one cell in one step" },
})
local n = p.side
local west = { name = "west", ranks = p.west, steps = p.west_steps, start = 100, edge = n, beyond = n + 1 }
local east = { name = "east", ranks = p.east, steps = p.east_steps, start = 0, edge = 1, beyond = 0 }
local period = 0.2 * math.min(west.steps, east.steps) -- so that the longer step is stable

-- One explicit step of rows first to last. u has get(i, j) and set(i, j, value).
local function advance(half, u, first, last)
  local new = {}
  for i = first, last do
    for j = 1, n do
      local around = u:get(i - 1, j) + u:get(i + 1, j) + u:get(i, j - 1) + u:get(i, j + 1)
      new[#new + 1] = u:get(i, j) + period / half.steps * (around - 4 * u:get(i, j))
    end
  end
  for k, value in ipairs(new) do u:set(first + math.floor((k - 1) / n), (k - 1) % n + 1, value) end
end

local m = machines.build(p, p.west + p.east)
local port = mxn.new(m)
for _, half in ipairs { west, east } do
  local nodes = redistribute.nodes(m, half == west and 1 or p.west + 1, half.ranks)
  local layout = mxn.layout { shape = { n, n }, grid = { half.ranks, 1 }, ghost = { 1, 1 } }
  half.field = port:register { name = half.name, layout = layout, nodes = nodes }
  half.seam = port:register { name = half.name .. " seam", nodes = nodes, units = "degC",
    layout = mxn.layout { shape = { n }, grid = { half.ranks } } }
  port:connect { from = half.field, to = half.field, from_every = 1, to_every = 1,
    schedule = mxn.halo { layout = layout } }:request()

  redistribute.spmd(half.field, function(u, node)
    local seam, rows = half.seam:part(u.rank), half.seam.layout:owned(u.rank)
    for i = 1, #u do u[i] = half.start end
    for _ = 1, p.periods * half.steps do
      for k, i in ipairs(rows) do seam[k] = u:get(i, half.edge) end
      if seam:ready() > 0 then
        for k, i in ipairs(rows) do u:set(i, half.beyond, seam[k]) end
      end
      u:ready()
      advance(half, u, rows[1] or 1, rows[#rows] or 0)
      node:compute(#u * p.cell)
    end
  end)
end
local eastward = port:connect { from = west.seam, to = east.seam, from_every = west.steps, to_every = east.steps }
eastward:request()
port:connect { from = east.seam, to = west.seam, from_every = east.steps, to_every = west.steps }:request()
sim.run()
local seconds = sim.now()

-- Each node hands over its part of the plate.
local parts = m:spmd(function(node)
  for _, half in ipairs { west, east } do
    for rank, holder in ipairs(half.field.nodes) do
      if holder == node then return half.field:part(rank):read() end
    end
  end
end)

-- The same scheme in one program, on plain tables.
for _, half in ipairs { west, east } do
  half.serial = {
    get = function(u, i, j) return u[i * (n + 2) + j + 1] or 0 end,
    set = function(u, i, j, value) u[i * (n + 2) + j + 1] = value end,
  }
  for i = 1, n do for j = 1, n do half.serial:set(i, j, half.start) end end
end
for _ = 1, p.periods do
  for i = 1, n do
    west.serial:set(i, west.beyond, east.serial:get(i, east.edge))
    east.serial:set(i, east.beyond, west.serial:get(i, west.edge))
  end
  for _, half in ipairs { west, east } do
    for _ = 1, half.steps do advance(half, half.serial, 1, n) end
  end
end

for _, half in ipairs { west, east } do
  local sum, difference = 0, 0
  for rank = 1, half.ranks do
    for k, index in ipairs(half.field.layout:owned(rank)) do
      local value = parts[half.field.nodes[rank].id][k]
      local serial = half.serial:get(math.ceil(index / n), (index - 1) % n + 1)
      sum, difference = sum + value, math.max(difference, math.abs(value - serial))
    end
  end
  result {
    solver = half.name, ranks = half.ranks, steps = p.periods * half.steps, exchanges = eastward:counters().transfers,
    mean_degc = sum / n / n, difference_from_serial = difference, time_ms = seconds / ms,
  }
  assert(difference == 0, "the coupled answer differs from the serial one")
end
