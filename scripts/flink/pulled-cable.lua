-- A cable of a busy FLink ring is pulled and replaced: Ring_Clear stops everything, and the driver loses nothing
local p = params {
  nodes = { default = 4, type = "integer", min = 2, max = 256, help = "PCs on the ring" },
  pull = { default = "800us", help = "when the cable is pulled" },
  outage = { default = "1ms", help = "how long it stays out" },
  step = { default = "500us", min = "1us", help = "the time between rows" },
  messages = { default = 50, type = "integer", min = 1, help = "messages of 1 KiB that each PC sends to the one before it" },
}

local m = machine.flink { nodes = p.nodes }
local cable, received = m.links[2], 0
for id, node in ipairs(m.nodes) do
  local function message(serial) return ("%8d"):format(serial):rep(128) end
  node:spawn(function()
    for serial = 1, p.messages do node:send(m.nodes[(id - 2) % p.nodes + 1], message(serial)) end
  end)
  node:spawn(function()
    for serial = 1, p.messages do
      assert(node:recv() == message(serial), "a message was lost, doubled or damaged")
      received = received + 1
    end
  end)
end
sim.spawn({ daemon = true }, function()
  sim.sleep(p.pull)
  cable:fail()
  sim.sleep(p.outage)
  cable:restore()
end)

repeat
  local start, before = sim.now(), received
  local outcome = sim.run(p.step)
  result {
    time_ms = sim.now() / ms, ring_clear = m.clearing, received = received,
    mb_per_s = (received - before) * KiB / (sim.now() - start) / MB, packets_destroyed = m:counters().dropped,
  }
until outcome == "done"
plot.lines { x = "time_ms", y = "mb_per_s" }
