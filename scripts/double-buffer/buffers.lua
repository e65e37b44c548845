-- One, two and more buffers: the throughput, and how long each side waits for the other
local double_buffer = require "lib.double_buffer"
local p = params {
  buffer = { default = "16KiB", help = "the size of each buffer, in whole KiB" },
  buffers = { default = { 1, 2, 3, 4, 8 }, help = "the numbers of buffers to try, up to 16" },
  jitter = { default = "0ms", help = "the mean of a random computation on each side, for every buffer" },
  rounds = { default = 100, type = "integer", min = 2, help = "buffers moved in each run" },
}

for _, buffers in ipairs(p.buffers) do
  sim.reset()
  local run = double_buffer.stream({ buffer = p.buffer, buffers = buffers }, p.rounds, p.jitter)
  result {
    buffers = buffers,
    mb_per_s = run.mb_per_s,
    iwarp_idle_percent = 100 * run.iwarp_idle,
    cm_idle_percent = 100 * run.cm_idle,
  }
end
plot.lines { x = "buffers", y = "mb_per_s" }
plot.lines { x = "buffers", y = { "iwarp_idle_percent", "cm_idle_percent" } }
