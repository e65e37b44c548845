-- The customers of an M/M/1 queue at load 0.8, whose mean time in the system is 5.
local n = params { n = 200000 }.n
local arrivals, service, queue, total = sim.random("arrivals"), sim.random("service"), sim.chan(n), 0
sim.spawn(function()
  for _ = 1, n do
    sim.sleep(arrivals:exp(1.25))
    queue:send(sim.now())
  end
end)
sim.spawn(function()
  for _ = 1, n do
    local arrived = queue:recv()
    sim.sleep(service:exp(1))
    total = total + sim.now() - arrived
  end
end)
sim.run()
expect.near(total / n, 5, { rel = 0.1 })
