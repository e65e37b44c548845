-- Deals a vector from M ranks with one block each to N block-cyclic ranks, by block size
local machines, redistribute = require "lib.machines", require "lib.redistribute"
local p = machines.params("clos", {
  from = { default = 8, type = "integer", min = 1, help = "source ranks" },
  to = { default = 6, type = "integer", min = 1, help = "destination ranks" },
  elements = { default = 49152, type = "integer", min = 1, help = "float64 elements" },
  blocks = { default = { 1, 64, 2048, 8192 }, type = "integer", min = 1, help = "the destination's block sizes" },
})

for _, block in ipairs(p.blocks) do
  sim.reset()
  local m = machines.build(p, p.from + p.to)
  local seconds, count = redistribute.run(m, {
    from = mxn.layout { shape = { p.elements }, grid = { p.from } },
    to = mxn.layout { shape = { p.elements }, grid = { p.to }, dist = { "cyclic" }, block = { block } },
    from_nodes = redistribute.nodes(m, 1, p.from),
    to_nodes = redistribute.nodes(m, p.from + 1, p.to),
  })
  result { block = block, messages = count.messages, time_ms = seconds / ms, mb_per_s = count.bytes / seconds / MB }
end
plot.lines { x = "block", y = "mb_per_s", log_x = true }
