-- One-way time and streaming rate against message size, for a built-in or calibrated profile
local p = params {
  profile = { default = { "myrinet", "sgi", "sp2", "meiko" }, help = "built-in profiles, or files that weft calibrate wrote" },
  size = { default = { 1, 64, 256, 1024, 65536 }, type = "size", help = "message sizes" },
  messages = { default = 100, type = "integer", min = 1, help = "messages for each measurement" },
}

-- Returns the seconds that each round takes, when node 1 runs `first` and node 2 `second` in it.
local function time(profile, first, second)
  sim.reset()
  local m = machine.loggp { nodes = 2, profile = profile }
  m:spmd(function(node)
    for _ = 1, p.messages do (node.id == 1 and first or second)(node, m.nodes[3 - node.id]) end
  end)
  return sim.now() / p.messages
end

for _, profile in ipairs(p.profile) do
  for _, bytes in ipairs(p.size) do
    local function send(node, other) node:send(other, blob(bytes)) end
    local function recv(node) node:recv() end
    local round_trip = time(profile,
      function(node, other) send(node, other); recv(node) end,
      function(node, other) recv(node); send(node, other) end)
    result {
      profile = profile, bytes = bytes, latency_us = round_trip / 2 / us,
      stream_mb_per_s = bytes / time(profile, send, recv) / MB,
    }
  end
end
plot.lines { x = "bytes", y = "latency_us", by = "profile", log_x = true, log_y = true }
plot.lines { x = "bytes", y = "stream_mb_per_s", by = "profile", log_x = true }
