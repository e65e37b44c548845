local builder, supervisor = require "lib.event_builder", require "lib.supervisor"

local function options(changes)
  local o = {
    rate = 1000, triggers = 50, arrivals = "periodic", buffer = 4000, places = 2, in_flight = 2, assign = "free", decision = 0,
    fragment_size = function(source) return 100 * source end, work = function() return 0 end,
  }
  for key, value in pairs(changes or {}) do o[key] = value end
  return o
end

local function ideal(nodes) return machine.loggp { nodes = nodes, latency = "1ns", bandwidth = "1000GB/s" } end

test("every byte arrives on every kind of machine, with and without shaping", function()
  for _, build in ipairs { machine.clos, machine.flink, function(o) return ideal(o.nodes) end } do
    for _, slot in ipairs { false, 100 * us } do
      sim.reset()
      local run = builder.run(build { nodes = 6 }, 3, 2, options { slot = slot or nil })
      expect.equal({ run.verified, run.lost, run.dead }, { 50 * 600, 0, 0 })
    end
  end
end)

test("the check catches the D02's cache corruption", function()
  local m = machine.switch { nodes = 7, networks = 2, revision = "D02", cache_corruption = true }
  expect.error(function() builder.run(m, 4, 2, options { triggers = 2000 }) end, "the fragment from node%d reached node%d wrong")
end)

test("losses and dead time are those of an M/M/1/K queue", function()
  -- One event is in the destination and three fit the buffer, so K is 4; at a load of 1 the loss is 1/(K + 1).
  local random = sim.random("work")
  local run = builder.run(ideal(3), 1, 1, options {
    arrivals = "poisson", triggers = 8000, buffer = 300, places = 1, work = function() return random:exp(ms) end,
  })
  expect.near(run.lost, 0.2, { abs = 0.025 })
  expect.near(run.dead, 0.2, { abs = 0.025 })
  expect.equal(run.peak, 300)
end)

test("a barrel shifter builds an event in each slot, when it has as many destinations as sources", function()
  local run = builder.run(ideal(9), 4, 4, options { slot = 2 * ms, triggers = 300 })
  expect.near(run.rate, 500, { rel = 0.03 })
end)

local function level2(changes)
  sim.reset()
  local n = ideal(9).nodes
  local o = {
    rate = 1000, events = 600, features = 2, feature_size = 100, buffers_per_feature = 2, selection = "random", depth = 20,
    discard_batch = 4, result_size = 8, assignment = 10 * us, extraction = 200 * us, combination = 30 * us,
  }
  for key, value in pairs(changes) do o[key] = value end
  return supervisor.run({ buffers = { unpack(n, 1, 4) }, extractors = { n[5], n[6] }, globals = { n[7] }, supervisors = { n[8] } }, o)
end

test("on an ideal network a level-2 decision takes the sum of its three stages", function()
  local run = level2 {}
  expect.near(run.latencies[1], 240 * us, { rel = 0.001 })
  expect.near(run.messages, 1000 * (4 + 1 + 4 / 4), { rel = 0.01 }) -- orders, the decision, and a share of the discards
end)

test("the slowest stage sets the rate of level 2, and the rest is lost", function()
  local run = level2 { rate = 10000 }
  expect.near(run.rate, 1 / (200 * us), { rel = 0.02 })
  expect.near(run.lost, 0.5, { abs = 0.02 })
end)
