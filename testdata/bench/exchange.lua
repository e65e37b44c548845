-- Every node of an InfiniBand fat tree sends a message to every other, as one round of an event builder does.
local p = params {
  detail = { default = "fluid", choices = { "fluid", "packets" } },
  nodes = 160,
  size = "1MB",
  uneven = { default = 0, help = "how far the sizes lie to either side of the mean, as a share of it" },
  at_once = { default = false, help = "whether a node sends all its messages before it receives any" },
}
local m = machine.clos {
  nodes = p.nodes, per_switch = 20, uplinks = 20, ports = 40, profile = "hdr", detail = p.detail, window = 4 * p.size,
}
local random, spread, packets = sim.random "sizes", math.floor(p.uneven * p.size), 0
local function receive(node) packets = math.ceil(#node:recv() / 4096) + packets end
m:spmd(function(node)
  for by = 1, p.nodes - 1 do
    node:send(m.nodes[(node.id - 1 + by) % p.nodes + 1], blob(p.size + random:int(-spread, spread)))
    if not p.at_once then receive(node) end
  end
  for _ = 1, p.at_once and p.nodes - 1 or 0 do receive(node) end
end)
result { packets = packets, time_ms = sim.now() / ms }
