local p = params { uplinks = 1 }
io.stderr:write("a remark\n")
result { cost = 10 * p.uplinks, wait_us = sim.random("wait"):uniform(9, 11) / p.uplinks }
plot.lines { x = "uplinks", y = "wait_us" }
