-- What 512 nodes cost in switches and cables, and the uniform traffic that the money buys
local future = require "lib.future"
local p = params {
  switch_cost = { default = 10, min = 0, help = "the price of a switch, in cables" },
  duration = { default = "400us", help = "how long to measure each" },
}

for _, design in ipairs {
  { "Clos, 4 uplinks", "clos", { nodes = 512, per_switch = 16, uplinks = 4 } },
  { "Clos, 8 uplinks", "clos", { nodes = 512, per_switch = 16, uplinks = 8 } },
  { "Clos, 16 uplinks", "clos", { nodes = 512, per_switch = 16, uplinks = 16 } },
  { "grid, 8 by 4", "grid", { shape = { 8, 4 }, per_switch = 16, width = 4 } },
  { "torus, 8 by 4", "torus", { shape = { 8, 4 }, per_switch = 16, width = 4 } },
  { "hypercube", "hypercube", { dimensions = 5, per_switch = 16, width = 3 } },
} do
  local name, kind, options = unpack(design)
  local m = future.build(kind, options)
  local cost, rate = #m.switches * p.switch_cost + #m.links, future.saturate(m, "uniform", p.duration) / MB
  result { design = name, switches = #m.switches, cables = #m.links, cost = cost, mb_per_s = rate, cost_per_mb_per_s = cost / rate }
end
