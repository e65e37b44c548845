local function lone_packets(m)
  return traffic.run { machine = m, pattern = "pairs", arrivals = "periodic", packet = 32, load = 0.01, duration = 5 * ms }
end

test("a packet takes its header, the routing delay, its length and the cables", function()
  local m = machine.switch { nodes = 2 }
  expect.near(lone_packets(m).transit.max, (200 + 750 + 3440) * ns, { rel = 1e-9 })
  m.nodes[1].links[1]:set_delay("100ns")
  m.nodes[2].links[1]:set_rate("50Mbit/s")
  expect.equal(m.nodes[1].links[1].delay, 100e-9)
  expect.near(lone_packets(m).transit.max, (200 + 100 + 750 + 6880) * ns, { rel = 1e-9 })
end)

test("offered, accepted and delivered part company past the capacity of an output", function()
  for _, load in ipairs { 0.1, 0.4, 1, 2 } do
    local m = machine.switch { nodes = 3 }
    local run = traffic.run { machine = m, destinations = { m.nodes[3] }, load = load, duration = "40ms" }
    expect.near(run.offered, load, { rel = 0.06 })
    expect.near(run.accepted, math.min(load, 0.5), { rel = 0.06 })
    expect.near(run.delivered, run.accepted, { rel = 0.01 })
    expect.equal({ run.saturated, run.latency.mean > 1 * ms }, { load > 0.5, load > 0.5 })
    assert(run.transit.max < 30 * us)
  end
end)

test("raw traffic is background load for messages", function()
  local function message_time(load)
    sim.reset()
    local m = machine.switch { nodes = 4 }
    sim.spawn({ daemon = true }, traffic.run,
      { machine = m, sources = { m.nodes[3], m.nodes[4] }, destinations = { m.nodes[2] }, packet = 256, load = load, duration = 1 })
    local ch = m:channel(m.nodes[1], m.nodes[2])
    m.nodes[1]:spawn(function() ch:send(string.rep("x", 1000)) end)
    expect.equal(m.nodes[2]:spawn(function() return ch:recv() end):join(), string.rep("x", 1000))
    return sim.now()
  end
  assert(message_time(1) > 5 * message_time(0.001))
end)

test("a failed switch loses packets for a named reason", function()
  local m = machine.switch { nodes = 4 }
  sim.spawn(function()
    sim.sleep(1 * ms)
    m.switches[1]:fail()
  end)
  local run = traffic.run { machine = m, load = 0.3, duration = 2 * ms }
  expect.near(run.delivered, 0.15, { rel = 0.1 })
  expect.equal({ m:counters().drops, m.links[1].running }, { { switch_failed = run.dropped }, false })
end)

test("mistakes are refused at the call", function()
  local m = machine.switch { nodes = 2 }
  expect.error(function() traffic.run { machine = m, load = 0 } end, "load must be above 0")
  expect.error(function() traffic.run { machine = m, duration = 0 } end, "duration must be above 0")
  expect.error(function() traffic.run { machine = m, sources = {} } end, "at least one source")
  expect.error(function() traffic.run { machine = m, sources = machine.switch { nodes = 2 }.nodes } end, "another machine")
  expect.error(function() traffic.run { machine = machine.flink { nodes = 2 } } end, "no packet network")
  expect.error(function() traffic.run() end, "machine")
  for _, rate in ipairs { 1e15, 0, -1, 0 / 0 } do
    expect.error(function() m.links[1]:set_rate(rate) end, "set_rate")
  end
end)

test("every parallel network carries the load, unless links says fewer", function()
  local function throughput(networks, links)
    sim.reset()
    local m = machine.switch { nodes = 8, networks = networks }
    local run = traffic.run { machine = m, load = 0.3, arrivals = "periodic", duration = 2 * ms, warmup = 100 * us, links = links }
    expect.near(run.accepted, 0.3, { rel = 0.02 })
    return run.throughput
  end
  local one = 8 * 0.3 * 32 / 3.44e-6
  expect.near(throughput(1), one, { rel = 0.02 })
  expect.near(throughput(4), 4 * one, { rel = 0.02 })
  expect.near(throughput(4, 2), 2 * one, { rel = 0.02 })
end)
