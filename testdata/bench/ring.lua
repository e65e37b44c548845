-- A correct token ring with ties at every instant, for weft explore.
local rounds = params { rounds = 10 }.rounds
local channels = { sim.chan(1), sim.chan(1), sim.chan(1), sim.chan(1) }
for i, input in ipairs(channels) do
  sim.spawn(function()
    for round = 1, rounds do
      channels[i % #channels + 1]:send(round)
      assert(input:recv() == round)
      sim.sleep(us)
    end
  end)
end
sim.run()
