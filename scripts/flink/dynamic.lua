-- What FLink gains when nodes send OPN only for their own transfers, and CLS after them
local p = params {
  nodes = { default = 8, type = "integer", min = 3, max = 256, help = "PCs on the ring" },
  size = { default = { "16B", "256B", "4KiB", "64KiB" }, help = "the size of a transfer" },
}

-- Each node in turn sends to the one opposite. Returns the seconds for one transfer, and the packet limit that it met.
local function take_turns(bytes, dynamic)
  sim.reset()
  local m, limit = machine.flink { nodes = p.nodes, open = not dynamic }, nil
  for i, from in ipairs(m.nodes) do
    local to = m.nodes[(i - 1 + math.floor(p.nodes / 2)) % p.nodes + 1]
    if dynamic then sim.par(function() from.card:open() end, function() to.card:open() end) end
    limit = from.card.max_packet
    from:spawn(function() from:send(to, blob(bytes)) end)
    to:recv()
    if dynamic then sim.par(function() from.card:close() end, function() to.card:close() end) end
  end
  return sim.now() / p.nodes, limit
end

for _, bytes in ipairs(p.size) do
  for _, policy in ipairs { "always open", "dynamic" } do
    local time, limit = take_turns(bytes, policy == "dynamic")
    result { bytes = bytes, policy = policy, max_packet_bytes = limit, time_us = time / us, mb_per_s = bytes / time / MB }
  end
end
plot.lines { x = "bytes", y = "mb_per_s", by = "policy", log_x = true }
