-- Level 3, by the buffers that take part in an event and how they are chosen (thesis Figure 5.10)
local gpmimd, trigger = require "lib.gpmimd", require "lib.trigger"
local p = params {
  event_size = { default = { 10000 }, type = "size", min = 21, help = "event sizes; the thesis has three, from 10KB to 50KB" },
  active = { default = { 5, 21 }, type = "integer", min = 1, max = 21, help = "buffers that hold a part of each event" },
  boards = { type = "integer", min = 1, max = 3, help = "boards to spread the processors over; by default each is filled in turn" },
  settling = { default = 300, type = "integer", min = 0, max = 1e5, help = "events to build before measuring; large events need more" },
  events = { default = 150, type = "integer", min = 1, max = 1e5, help = "events to measure" },
}

for _, size in ipairs(p.event_size) do
  for _, selection in ipairs { "random", "round_robin" } do
    for _, active in ipairs(p.active) do
      local buffers, processors = gpmimd.halves { sources = 21, destinations = 14, destination_boards = p.boards }
      local run = trigger.level3(buffers, processors, {
        event_size = size, active = active, selection = selection, settling = p.settling, events = p.events,
      })
      result {
        event_bytes = size, selection = selection, active = active,
        achieved_khz = run.rate / kHz, mb_per_s = run.bytes_per_second / MB,
      }
    end
  end
end
plot.lines { x = "active", y = "mb_per_s", by = { "selection", "event_bytes" } }
