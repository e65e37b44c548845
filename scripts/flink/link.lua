-- The speed of one FLink card-to-card stream in each mode, and the latency of passing through a card
local p = params {
  link_rate = { default = "66MB/s", help = "the link's speed" },
  packets = { default = 20, type = "integer", min = 1, help = "packets in the stream" },
}

-- Sends packets from the first card to that of node `to`, and returns the seconds until the last is read.
local function transfer(options, to, packets, bytes)
  sim.reset()
  options.link_rate = p.link_rate
  local m = machine.flink(options)
  local from, target = m.nodes[1], m.nodes[to]
  from:spawn(function()
    for _ = 1, packets do from.card:send { to = target.card.address, data = blob(bytes) } end
  end)
  for _ = 1, packets do target.card:recv() end
  return sim.now()
end

for _, case in ipairs { { "loopback", 1 }, { "point_to_point", 2 }, { "ring", 4 }, { "master_slave", 4 } } do
  local mode, nodes = case[1], case[2]
  local options, bytes = { mode = mode, nodes = nodes }, 16 * KiB - 12
  local furthest = transfer(options, nodes, 1, 4)
  result {
    mode = mode, nodes = nodes,
    mb_per_s = p.packets * bytes / transfer(options, nodes, p.packets, bytes) / MB,
    latency_us = furthest / us,
    pass_through_ns = nodes > 2 and (furthest - transfer(options, 2, 1, 4)) / (nodes - 2) / ns or nil,
  }
end
