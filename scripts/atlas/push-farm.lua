-- ATLAS benchmark 2.1: a supervisor has senders push each event to a receiver (thesis Table 5.5)
local atlas = require "lib.atlas"
local p = params {
  machine = atlas.machine_param,
  senders = { default = { 2, 4, 6, 8 }, type = "integer", min = 1, max = 49, help = "nodes that hold a part of each event" },
  receivers = { default = 4, type = "integer", min = 1, max = 49, help = "nodes that take events in turn" },
  size = { default = "16B", help = "each sender's part" },
  overlap = { default = false, help = "keep an event going for every receiver, with eager messages" },
}

local farm = p.overlap and atlas.overlapped_push_farm or atlas.push_farm
for _, senders in ipairs(p.senders) do
  local time = farm(p.machine, { senders = senders, receivers = p.receivers, size = p.size })
  result { senders = senders, receivers = p.receivers, time_us = time / us, rate_khz = 1 / time / kHz }
end
plot.lines { x = "senders", y = "rate_khz" }
