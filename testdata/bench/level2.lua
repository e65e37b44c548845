-- The level-2 trigger's traffic on a Clos of T9000s, half of them buffers and half feature extractors.
local trigger = require "lib.trigger"
local p = params { nodes = 512, events = 2000, rate = "200kHz" }
local m = machine.clos { nodes = p.nodes }
local buffers, extractors = { unpack(m.nodes, 1, p.nodes / 2) }, { unpack(m.nodes, p.nodes / 2 + 1) }
local run = trigger.level2(buffers, extractors, {
  rate = p.rate, events = p.events, features = 3, feature_size = 1200, buffers_per_feature = 1, selection = "random",
})
expect.near(run.rate, p.rate, { rel = 0.05 })
local counters = m:counters()
result { packets = counters.injected - counters.control }
