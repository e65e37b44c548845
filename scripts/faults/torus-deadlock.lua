-- Deadlocks a torus with shortest routes, shows that m:check() predicted it, and cures it
local p = params {
  side = { default = 6, type = "integer", min = 4, help = "switches along each axis" },
  packet = { default = "1KiB", help = "payload of each packet; long ones hold several links at once" },
  load = { default = 0.5, help = "share of each node's link" },
  duration = { default = "20ms", help = "simulated time of each run" },
  catch = { default = true, help = "go on after the deadlock; with false it ends the run, with exit code 3" },
}

for _, routing in ipairs { "shortest", "adaptive" } do
  sim.reset()
  local m = machine.torus { shape = { p.side, p.side }, routing = routing }
  local safe, prediction = m:check()
  if not safe then print("Before the run, m:check() says: " .. prediction .. "\n") end

  local workload = { machine = m, pattern = "uniform", packet = p.packet, load = p.load, duration = p.duration }
  if not p.catch then traffic.run(workload) end
  local finished, report = pcall(traffic.run, workload)
  if not finished then
    if not report:find("deadlock") then error(report, 0) end
    print("The run ends with: " .. report .. "\n")
  end

  result {
    routing = routing, check = safe and "safe" or "can deadlock", outcome = finished and "finished" or "deadlock",
    ended_us = sim.now() / us, delivered = m:counters().delivered,
  }
end
