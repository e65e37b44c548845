-- End-to-end throughput from the iWarp array into the CM, against buffer size
local double_buffer = require "lib.double_buffer"
local p = params {
  size = { default = { "2KiB", "8KiB", "32KiB", "128KiB", "512KiB", "2MiB" }, help = "buffer sizes, in whole KiB" },
  rounds = { default = 16, type = "integer", min = 2, help = "buffers moved at each size" },
}

for _, size in ipairs(p.size) do
  sim.reset()
  local run = double_buffer.stream({ buffer = size }, p.rounds)
  result {
    buffer_kib = size / KiB,
    mb_per_s = run.mb_per_s,
    iwarp_idle_percent = 100 * run.iwarp_idle,
    cm_idle_percent = 100 * run.cm_idle,
  }
end
plot.lines { x = "buffer_kib", y = "mb_per_s", log_x = true }
