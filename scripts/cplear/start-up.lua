-- How long the CPLEAR farm takes to load over the host link (thesis 2.6 and 4.8)
local cplear = require "lib.cplear"
local p = params {
  workers = { default = 28, type = "integer", min = 1, max = 1000, help = "nodes that run the reconstruction" },
  host_rate = { default = "25KB/s", min = "1KB/s", help = "what the host link carries; the thesis has 20 to 30 KB/s" },
  binary = { default = "2MB", help = "the size of the program" },
  calibration_files = { default = "4MB", min = 1, help = "the size of the calibration files" },
}

local farm = cplear.start {
  cold = true, workers = p.workers, host_rate = p.host_rate, binary = p.binary, calibration_files = p.calibration_files,
}
while not farm.totals.events do sim.sleep(10 * ms) end
result { program_s = farm.services.loaded, calibration_s = farm.services.calibrated - farm.services.loaded, first_event_s = sim.now() }
