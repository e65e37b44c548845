-- ATLAS benchmark 1.1: half the time of a ping-pong (thesis Table 5.3)
local atlas = require "lib.atlas"
local p = params {
  machine = atlas.machine_param,
  size = { default = { 1, 64, 256, 1024 }, type = "size", help = "message sizes" },
}

for _, size in ipairs(p.size) do
  local time = atlas.one_way(p.machine, size)
  result { bytes = size, time_us = time / us, mb_per_s = size / time / MB }
end
plot.lines { x = "bytes", y = "time_us" }
