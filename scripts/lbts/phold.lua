-- PHOLD's speed-up against lookahead, each run checked against a sequential one

local machines, phold = require "lib.machines", require "lib.phold"
local p = machines.params("myrinet", {
  nodes = { default = 8, type = "integer", min = 1, help = "federates, one on each node" },
  lookahead = { default = { 0, 0.01, 0.03, 0.1, 0.3, 0.9 }, min = 0, max = 0.99, help = "as a share of the mean hop" },
  processes = { default = 64, type = "integer", min = 1, help = "logical processes" },
  population = { default = 2, type = "integer", min = 1, help = "events that each process starts with" },
  until_time = { default = 10, min = 0, help = "the logical time at which it ends" },
  work = { default = "500us", help = "processor time for each event" },
})

for _, lookahead in ipairs(p.lookahead) do
  sim.reset()
  local model = {
    processes = p.processes, population = p.population, lookahead = lookahead, until_time = p.until_time, work = p.work,
  }
  local log, seconds, rounds = phold.parallel(machines.build(p, p.nodes), p.nodes, model)
  expect.equal(log, phold.sequential(model))
  local events = 0
  for _, times in ipairs(log) do events = events + #times end
  result {
    lookahead = lookahead, events = events, rounds = rounds, time_ms = seconds / ms,
    speedup = events > 0 and events * p.work / seconds or 0,
  }
end
plot.lines { x = "lookahead", y = "speedup" }
