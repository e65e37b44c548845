-- Level 3, when the buffers take longer to start each message (thesis Figure 5.12)
local gpmimd, trigger = require "lib.gpmimd", require "lib.trigger"
local p = params {
  event_size = { default = { 10000 }, type = "size", min = 21, help = "event sizes; the thesis has 10KB to 50KB" },
  overhead = { default = { "0us", "50us", "100us", "200us", "400us" }, help = "extra times before each message" },
  boards = { type = "integer", min = 1, max = 3, help = "boards to spread the processors over; by default each is filled in turn" },
  settling = { default = 200, type = "integer", min = 0, max = 1e5, help = "events to build before measuring; large events need more" },
  events = { default = 100, type = "integer", min = 1, max = 1e5, help = "events to measure" },
}

for _, size in ipairs(p.event_size) do
  for _, overhead in ipairs(p.overhead) do
    local buffers, processors = gpmimd.halves { sources = 21, destinations = 14, destination_boards = p.boards }
    local run = trigger.level3(buffers, processors, {
      event_size = size, active = 21, selection = "round_robin", overhead = overhead, settling = p.settling, events = p.events,
    })
    result { event_bytes = size, overhead_us = overhead / us, achieved_khz = run.rate / kHz, mb_per_s = run.bytes_per_second / MB }
  end
end
plot.lines { x = "overhead_us", y = "mb_per_s", by = "event_bytes" }
