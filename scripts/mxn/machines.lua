-- One redistribution on several machines, in naive and staggered send order, beside the bandwidth bound
local machines, redistribute = require "lib.machines", require "lib.redistribute"
local p = machines.params({ "clos", "grid", "flink", "myrinet" }, {
  from = { default = 4, type = "integer", min = 1, help = "source ranks, which have rows" },
  to = { default = 4, type = "integer", min = 1, help = "destination ranks, which have columns" },
  side = { default = 384, type = "integer", min = 1, help = "float64 rows and columns; order matters once messages pass the window" },
})

for _, name in ipairs((p.topology or p.profile) and { p.topology or p.profile } or p.machine) do
  local row = { machine = name }
  p.machine = name
  for _, order in ipairs { "naive", "staggered" } do
    sim.reset()
    local m = machines.build(p, p.from + p.to)
    local job = {
      from = mxn.layout { shape = { p.side, p.side }, grid = { p.from, 1 } },
      to = mxn.layout { shape = { p.side, p.side }, grid = { 1, p.to } },
      from_nodes = redistribute.nodes(m, 1, p.from),
      to_nodes = redistribute.nodes(m, p.from + 1, p.to),
      send_order = order,
    }
    row.bound_ms = row.bound_ms or redistribute.bound(m, job, name == "flink") / ms
    row[order .. "_ms"] = redistribute.run(m, job) / ms
  end
  result(row)
end
