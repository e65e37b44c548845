-- The memo's first upgrade: passing ownership over the VMEbus instead of Ethernet
local double_buffer = require "lib.double_buffer"
local p = params {
  size = { default = { "2KiB", "8KiB", "32KiB", "128KiB", "512KiB", "2MiB" }, help = "buffer sizes, in whole KiB" },
  buffers = { default = 2, type = "integer", min = 1, help = "how many buffers there are" },
  rounds = { default = 8, type = "integer", min = 2, help = "buffers moved in each run" },
}

local function throughput(size, sync)
  sim.reset()
  return double_buffer.stream({ buffer = size, buffers = p.buffers, sync = sync }, p.rounds).mb_per_s
end

for _, size in ipairs(p.size) do
  local before, after = throughput(size, "ethernet"), throughput(size, "vme")
  result {
    buffer_kib = size / KiB,
    ethernet_mb_per_s = before,
    vme_mb_per_s = after,
    gain_percent = 100 * (after / before - 1),
  }
end
plot.lines { x = "buffer_kib", y = { "ethernet_mb_per_s", "vme_mb_per_s" }, log_x = true }
