-- Level-2 and uniform traffic on 64 nodes, joined in five ways
local future = require "lib.future"
local p = params {
  duration = { default = "3ms", min = "10us", help = "how long to measure each run" },
}

for _, shape in ipairs {
  { "full Clos", "clos", { nodes = 64, per_switch = 16, uplinks = 16 } },
  { "half Clos", "clos", { nodes = 64, per_switch = 16, uplinks = 8 } },
  { "grid", "grid", { shape = { 4, 4 }, per_switch = 4, width = 4 } },
  { "torus", "torus", { shape = { 4, 4 }, per_switch = 4, width = 4 } },
  { "hypercube", "hypercube", { dimensions = 4, per_switch = 4, width = 4 } },
} do
  local name, kind, options = unpack(shape)
  local m = future.build(kind, options)
  result {
    topology = name, switches = #m.switches, cables = #m.links, level2_mb_per_s = future.level2(m, { duration = p.duration }) / MB,
    uniform_mb_per_s = future.saturate(future.build(kind, options), "uniform", p.duration) / MB,
  }
end
