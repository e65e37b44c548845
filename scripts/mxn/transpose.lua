-- Transposes a matrix on its own nodes: rows in C order become columns in Fortran order
local machines, redistribute = require "lib.machines", require "lib.redistribute"
local p = machines.params("clos", {
  ranks = { default = { 2, 4, 8, 16 }, type = "integer", min = 2, help = "ranks, one on each node" },
  side = { default = 256, type = "integer", min = 1, help = "rows and columns of float64" },
})

for _, ranks in ipairs(p.ranks) do
  sim.reset()
  local m, shape = machines.build(p, ranks), { p.side, p.side }
  local nodes = redistribute.nodes(m, 1, ranks)
  local seconds, count = redistribute.run(m, {
    from = mxn.layout { shape = shape, grid = { ranks, 1 }, order = "C" },
    to = mxn.layout { shape = shape, grid = { 1, ranks }, order = "F" },
    from_nodes = nodes,
    to_nodes = nodes,
    expected = function(index) return (index - 1) % p.side * p.side + math.floor((index - 1) / p.side) + 1 end,
  })
  result {
    ranks = ranks, wire_kb = count.bytes / KB, local_kb = count.local_bytes / KB,
    time_ms = seconds / ms, mb_per_s = count.bytes > 0 and count.bytes / seconds / MB or 0,
  }
end
plot.lines { x = "ranks", y = "mb_per_s" }
