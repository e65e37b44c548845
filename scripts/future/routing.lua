-- Deterministic, adaptive and universal routing, under traffic that suits a network and traffic that does not
local future = require "lib.future"
local p = params {
  side = { default = 8, type = "integer", min = 2, max = 32, help = "the side of the grid; the Clos has as many nodes" },
  duration = { default = "1ms", help = "how long to measure each" },
}

local nodes = p.side * p.side
local shapes = {
  { "clos", { nodes = nodes, per_switch = 8, uplinks = 8 } },
  { "grid", { shape = { p.side, p.side }, width = 2 } }, -- universal routing needs a link for each of its two phases
}

-- Node (x, y) sends to (y, x), which crowds the diagonal of a grid.
local function transpose(m)
  local sources, destinations = {}, {}
  for i = 0, nodes - 1 do
    local j = i % p.side * p.side + math.floor(i / p.side)
    if i ~= j then sources[#sources + 1], destinations[#sources + 1] = m.nodes[i + 1], m.nodes[j + 1] end
  end
  return traffic.run {
    machine = m, pattern = "pairs", sources = sources, destinations = destinations,
    packet = 32, load = 1, duration = p.duration, warmup = p.duration / 4,
  }.throughput
end

for _, shape in ipairs(shapes) do
  for _, routing in ipairs { "deterministic", "adaptive", "universal" } do
    local kind, options = unpack(shape)
    options.routing = routing
    result {
      topology = kind, routing = routing,
      uniform_mb_per_s = future.saturate(future.build(kind, options), "uniform", p.duration) / MB,
      permutation_mb_per_s = future.saturate(future.build(kind, options), "permutation", p.duration) / MB,
      transpose_mb_per_s = transpose(future.build(kind, options)) / MB,
    }
  end
end
