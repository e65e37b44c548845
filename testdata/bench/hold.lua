-- Many processes, with 100 exponential sleeps each.
local n = params { n = 10000 }.n
local random, wakes = sim.random("hold"), 0
for _ = 1, n do
  sim.spawn(function()
    for _ = 1, 100 do
      sim.sleep(random:exp(1))
      wakes = wakes + 1
    end
  end)
end
sim.run()
assert(wakes == 100 * n)
