-- Level 3: how long three of the buffers take to send each event, as the run settles (thesis Figure 5.11)
local gpmimd, trigger = require "lib.gpmimd", require "lib.trigger"
local p = params {
  event_size = { default = "20KB", min = 21, help = "the size of an event" },
  boards = { type = "integer", min = 1, max = 3, help = "boards to spread the processors over; by default each is filled in turn" },
  events = { default = 400, type = "integer", min = 1, max = 1e5, help = "events to build" },
  every = { default = 20, type = "integer", min = 1, help = "events from one row to the next" },
}

local buffers, processors = gpmimd.halves { sources = 21, destinations = 14, destination_boards = p.boards }
local times = { [1] = {}, [11] = {}, [21] = {} } -- one buffer on each board
trigger.level3(buffers, processors, {
  event_size = p.event_size, active = 21, selection = "round_robin", settling = 0, events = p.events + 1,
  sent = function(buffer, fragment, began)
    if times[buffer] then times[buffer][fragment.event] = (sim.now() - began) / us end
  end,
})
for event = 1, p.events, p.every do
  result { event = event, buffer1_us = times[1][event], buffer11_us = times[11][event], buffer21_us = times[21][event] }
end
plot.lines { x = "event", y = { "buffer1_us", "buffer11_us", "buffer21_us" } }
