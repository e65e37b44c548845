-- A planted bug: a driver looks at a flag and then sleeps, and the interrupt can come in between
local p = params { fixed = { default = false, help = "look at the flag again once the interrupt is enabled" } }

local interrupt, done, enabled = sim.chan { name = "interrupt", capacity = 1 }, false, false

sim.spawn("driver", function()
  sim.sleep(9 * us)
  if not done then
    sim.sleep(1 * us) -- writes the register that enables the interrupt
    enabled = true
    if not (p.fixed and done) then interrupt:recv() end
  end
end)

sim.spawn("device", function()
  for _ = 1, 20 do sim.sleep(500 * ns) end -- moves a word
  done = true
  if enabled then interrupt:send(true) end
end)

sim.run()
result { done_us = sim.now() / us }
