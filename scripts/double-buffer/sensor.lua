-- The memo's second upgrade: a sensor board streams through the iWarp into the CM. How small can the buffers be?
local double_buffer = require "lib.double_buffer"
local p = params {
  rate = { default = "2MB/s", help = "the sensor's fixed rate" },
  buffers = { default = 2, type = "integer", min = 1, help = "buffers on the sensor board, and again on the CM's" },
  largest = { default = "64KiB", help = "the largest buffer to try" },
  blocks = { default = 60, type = "integer", min = 2, help = "blocks that the iWarp passes on in each run" },
}

-- Returns the blocks lost, and whether the CM kept up: spare buffers can hide a slow CM for a whole run.
local function try(size, sync)
  sim.reset()
  local link = pif.new { buffer = size, buffers = p.buffers, sync = sync }
  local sensor = link:sensor { rate = p.rate, buffers = p.buffers }
  local overruns, delays = 0, {}
  sim.par(function()
    local id = 0
    for _ = 1, p.blocks do
      local block = sensor:grab(id):read(0, size)
      sensor:release(id)
      link.iwarp:grab(id):write(0, block)
      id = link.iwarp:release(id)
    end
    overruns = sensor:counters().overruns
  end, function()
    local id = 0
    for block = 1, p.blocks do
      id = select(2, link.cm:read(id, double_buffer.bits(link)))
      delays[block] = sim.now() - block * size / p.rate
    end
  end)
  return overruns, overruns == 0 and delays[p.blocks] <= delays[math.ceil(p.blocks / 2)] + 1 * us
end

for _, sync in ipairs { "ethernet", "vme" } do
  local runs, unsafe, safe = {}, 0, nil -- sizes in KiB: double until one is safe, then bisect
  local kib = 1
  while kib > unsafe and kib * KiB <= p.largest do
    local overruns, ok = try(kib * KiB, sync)
    runs[#runs + 1] = { kib = kib, overruns = overruns, ok = ok }
    if ok then safe = kib else unsafe = kib end
    kib = safe and math.floor((safe + unsafe) / 2) or math.min(2 * kib, math.floor(p.largest / KiB))
  end
  table.sort(runs, function(a, b) return a.kib < b.kib end)
  for _, run in ipairs(runs) do
    local verdict = run.ok and "safe" or run.overruns > 0 and "overruns" or "falling behind"
    result { sync = sync, buffer_kib = run.kib, overruns = run.overruns, verdict = run.kib == safe and "smallest safe" or verdict }
  end
end
plot.lines { x = "buffer_kib", y = "overruns", by = "sync", log_x = true }
