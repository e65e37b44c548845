-- Rendezvous messages, 1 us apart.
local n = params { n = 1000000 }.n
local ch, sum = sim.chan(), 0
sim.spawn(function()
  for i = 1, n do
    sim.sleep(us)
    ch:send(i)
  end
end)
sim.spawn(function()
  for _ = 1, n do sum = sum + ch:recv() end
end)
sim.run()
assert(sum == n * (n + 1) / 2)
