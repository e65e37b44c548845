-- Processes that all wait at once.
local ch = sim.chan()
for _ = 1, params { n = 100000 }.n do
  sim.spawn({ daemon = true }, function() ch:recv() end)
end
sim.sleep(us)
