-- Raw packets on a Clos.
local p = params { nodes = 256, packet = 32, load = 0.3, duration = "100ms" }
local m = machine.clos { nodes = p.nodes }
local run = p.duration > 0 and traffic.run { machine = m, pattern = "uniform", packet = p.packet, load = p.load, duration = p.duration }
result { packets = run and m:counters().delivered or 0 }
