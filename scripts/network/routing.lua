-- Five ways of routing InfiniBand or RoCE, on a fat tree, on the same with a cable cut, and on a dragonfly
local p = params {
  profile = { default = "infiniband", choices = { "infiniband", "roce" }, help = "the kind of network" },
  size = { default = "500KB", min = 1, help = "what each node sends" },
}

local function fat_tree(routing)
  return machine.clos { nodes = 64, per_switch = 8, uplinks = 8, centres = 8, profile = p.profile, routing = routing }
end

local function cut_fat_tree(routing)
  local m = fat_tree(routing)
  m:switch("centre1").links[1]:fail()
  assert(m:relabel())
  return m
end

local function dragonfly(routing) return machine.dragonfly { nodes = 72, profile = p.profile, routing = routing } end

-- Every node sends to the one 8 places on: on the next leaf, or in the next group, to which there is one global link.
local function shift(build, routing)
  sim.reset()
  local m, flows = build(routing), {}
  for i, node in ipairs(m.nodes) do flows[i] = { from = node, to = m.nodes[(i + 7) % #m.nodes + 1], bytes = p.size } end
  traffic.flows { machine = m, flows = flows }
  return sim.now() / us
end

for _, routing in ipairs { "deterministic", "ecmp", "spray", "minimal", "adaptive" } do
  result {
    routing = routing, fat_tree_us = shift(fat_tree, routing), cut_fat_tree_us = shift(cut_fat_tree, routing),
    dragonfly_us = shift(dragonfly, routing),
  }
end
