-- A planted bug: a server trusts ALT to take the last job before the order to stop
local p = params { fixed = { default = false, help = "use a prioritised ALT" } }

local jobs, stop, served = sim.chan { name = "jobs", capacity = 1 }, sim.chan { name = "stop", capacity = 1 }, 0

sim.spawn("client", function()
  jobs:send("the last job")
  stop:send(true)
end)

sim.spawn("server", function()
  sim.sleep(5 * us) -- is still busy when both arrive
  while sim.alt { jobs, stop, priority = p.fixed } == 1 do served = served + 1 end
end)

sim.run()
assert(served == 1, "the server stopped with a job waiting")
result { served = served }
