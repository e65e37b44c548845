-- The stats module, against formulas and the M/M/1 queue.

---Starts an M/M/1 queue with a mean service of 1 ms, and returns the series of times in the system.
local function mm1(load, customers, length)
  local times, line, random = stats.series(), sim.chan { capacity = 1e6 }, sim.random("queue")
  sim.spawn(function()
    for _ = 1, customers or math.huge do
      sim.sleep(random:exp(1 * ms / load))
      if length then length:add(1) end
      line:send(sim.now())
    end
  end)
  sim.spawn({ daemon = true }, function()
    while true do
      local arrived = line:recv()
      sim.sleep(random:exp(1 * ms))
      if length then length:add(-1) end
      times:add(sim.now() - arrived)
    end
  end)
  return times
end

test("a tally gives Student's interval", function()
  local t = stats.tally { 1, 2, 3, 4 }
  t:add(5)
  expect.equal({ t.count, t.mean, t.min, t.max }, { 5, 3, 1, 5 })
  expect.near(t.std_dev, math.sqrt(2.5), { rel = 1e-12 })
  expect.near(t:interval().half_width, 2.7764 * math.sqrt(0.5), { rel = 1e-4 })
  expect.near(t:interval { level = 0.99 }.high, 3 + 4.6041 * math.sqrt(0.5), { rel = 1e-4 })
end)

test("no samples give no figures", function()
  expect.equal({ stats.tally().mean, stats.tally { 1 }.std_dev, stats.histogram().p99, stats.histogram():percentile(50) }, {})
  expect.equal({ stats.tally { 1 }:interval() }, { nil, "too_short" })
  expect.equal({ stats.series { 1, 2, 1 }:interval() }, { nil, "too_short" })
end)

test("mistakes raise", function()
  expect.error(function() stats.tally():add(0 / 0) end, "finite number")
  expect.error(function() stats.series { 1e300 } end, "between")
  expect.error(function() stats.histogram { 1 }:percentile(101) end, "0 to 100")
  expect.error(function() stats.tally { 1, 2 }:interval { level = 95 } end, "at most")
  expect.error(function() stats.replicate(function() end) end, "run 1: expected a number")
  expect.error(function() stats.max_rate(function() return 0 end, { low = 1, high = 2 }) end, "true or false")
  expect.error(function() stats.max_rate(print, { low = 0, high = 2 }) end, "above zero")
end)

test("a histogram finds the tail", function()
  local h = stats.histogram()
  for i = 1, 10000 do h:add(i * us) end
  expect.near(h:percentile(99.9), 9990 * us, { rel = 0.002 })
  expect.near(h.p50, 5000 * us, { rel = 0.002 })
end)

test("a time average weights by time", function()
  local level = stats.time_average(2)
  sim.sleep(3)
  level:set(10)
  sim.sleep(1)
  expect.equal({ level.mean, level.max }, { 4, 10 })
  level:restart()
  level:add(-4)
  sim.sleep(1)
  expect.equal(level.mean, 6)
end)

test("run_until stops at the precision, and Little's law holds", function()
  local length = stats.time_average()
  local time = stats.run_until(mm1(0.5, nil, length), { precision = 0.05 })
  assert(time.half_width <= 0.05 * time.mean)
  expect.near(time.mean, 2 * ms, { abs = 2 * time.half_width })
  expect.near(length.mean, 0.5 / ms * time.mean, { rel = 0.05 })
end)

test("a saturated queue is marked, and gets no latency", function()
  local times = mm1(1.5)
  expect.equal({ stats.run_until(times) }, { nil, "saturated" })
  expect.equal({ times.saturated, times:interval() }, { true, nil, "saturated" })
end)

test("a run that ends early gives what it has", function()
  local none, reason, reached = stats.run_until(mm1(0.3, 2000), { precision = 0.001 })
  expect.equal({ none, reason }, { nil, "imprecise" })
  expect.near(reached.mean, 1 * ms / 0.7, { rel = 0.2 })
end)

test("replications differ from each other, even through sim.reset, and repeat from call to call", function()
  local function draw()
    sim.reset()
    return sim.random("x"):exp(1)
  end
  local first = stats.replicate(draw, { precision = 0.1 })
  assert(first.count > 200 and first.half_width <= 0.1 * first.mean)
  expect.near(first.mean, 1, { abs = 2 * first.half_width })
  expect.equal(stats.replicate(draw, { precision = 0.1 }), first)
  expect.equal(select(2, stats.replicate(draw, { precision = 0.001, max_runs = 20 })), "imprecise")
  expect.equal({ stats.replicate(function() return nil, "saturated" end) }, { nil, "saturated" })
end)

test("max_rate finds the rate at which a queue saturates", function()
  local rate, failed = stats.max_rate(function(rate)
    local times = mm1(rate * ms, 3000)
    sim.run()
    return not times.saturated
  end, { low = "100Hz", high = "5kHz", precision = 0.05 })
  expect.near(rate, 1 * kHz, { rel = 0.1 })
  assert(failed > rate and failed <= 1.05 * rate)
end)
