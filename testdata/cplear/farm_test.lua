local cplear = require "lib.cplear"

-- Blocks a tenth of the size, and events ten times as quick, keep the proportions in a tenth of the packets.
local function small(options)
  options.block, options.event_time, options.calibration, options.histograms, options.histogram_period = 2305, 0.06, 33, 33, 2
  return cplear.start(options)
end

test("a few workers are limited by computing, and many by the gateway", function()
  local few = cplear.measure(small { workers = 4, gateways = 1, mode = "playback" }, 1, 6)
  expect.near(few.events, 4 / 0.06, { rel = 0.02 })
  expect.equal(few.missed, 0)
  local many = cplear.measure(small { workers = 20, gateways = 1 }, 3, 8)
  expect.near(many.load, 1, { abs = 0.01 })
  expect.near(many.events, 79.5 * KB / (1.5 * 230.5), { rel = 0.08 })
  expect.near(many.events + many.missed, 450, { rel = 0.02 })
end)

test("every stream reaches its tape, and the histograms reach the host", function()
  local farm = small { workers = 3, gateways = 4, acceptance = 1, mode = "playback" }
  sim.sleep(9)
  local written = 0
  for _, stream in ipairs(cplear.streams) do written = written + farm.totals[stream] end
  expect.near(written, farm.totals.events, { abs = 3 * 6 * 3 }) -- up to three events wait in each open block
  expect.near(farm.services.at_host.histogrammed, 3 * 7 / 0.06, { abs = 3 * 1.6 / 0.06 })
  expect.near(farm.services.at_host.reports, farm.totals.events / 10, { abs = 3 })
end)

test("a cold farm waits for the program and the calibration files", function()
  local farm = small { workers = 2, cold = true, binary = 25 * KB, calibration_files = 50 * KB }
  expect.near(farm.services.loaded, 1, { rel = 0.01 })
  expect.near(farm.services.calibrated, 3, { rel = 0.01 })
end)
