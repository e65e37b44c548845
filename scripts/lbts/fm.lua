-- FM's one-way latency and streaming bandwidth, against message size

local machines = require "lib.machines"
local p = machines.params("myrinet", {
  size = { default = { "0B", "16B", "128B", "1KiB", "8KiB" }, help = "message sizes" },
  messages = { default = 50, type = "integer", min = 1, help = "messages for each measurement" },
})

local function prepare(size)
  local m = machines.build(p, 2)
  local a, b = rti.init(m.nodes[1], { libraries = {} }), rti.init(m.nodes[2], { libraries = {} })
  local heard, echo, count = 0, nil, nil
  for _, kit in ipairs { a, b } do
    count = kit.fm:register("count", function() if kit == a then heard = heard + 1 end end)
    echo = kit.fm:register("echo", function(message, from) kit.fm:send(from, count, message:read()) end)
  end
  b:serve()
  a.node:spawn(function()
    local began = sim.now()
    for i = 1, p.messages do
      a.fm:send(b.node, echo, blob(size))
      a:tick_until(function() return heard == i end)
    end
    local latency = (sim.now() - began) / p.messages / 2

    began = sim.now()
    for _ = 1, p.messages do a.fm:send(b.node, count, blob(size)) end
    a.fm:send(b.node, echo) -- its answer says that all have arrived
    a:tick_until(function() return heard == p.messages + 1 end)
    result { bytes = size, latency_us = latency / us, mb_per_s = p.messages * size / (sim.now() - began) / MB }
  end)
end

for _, size in ipairs(p.size) do
  sim.reset()
  prepare(size)
  sim.run()
end
plot.lines { x = "bytes", y = "latency_us" }
plot.lines { x = "bytes", y = "mb_per_s" }
