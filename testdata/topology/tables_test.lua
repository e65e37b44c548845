-- Tables set by hand, failures, relabelling and the spy.

local function arrives(m, from, to)
  local ch = m:channel(from, to)
  from:spawn(function() ch:send("x", { timeout = 1 * ms }) end)
  return to:spawn(function() return ch:recv { timeout = 1 * ms } end):join() == "x"
end

test("a script reads the intervals and groups of a terminal switch", function()
  local m = machine.clos { nodes = 6, per_switch = 2, uplinks = 2 }
  local terminal = m:switch("terminal2")
  expect.equal(terminal:intervals(), {
    { first = 0, last = 1, port = 2 }, { first = 2, last = 2, port = 0 },
    { first = 3, last = 3, port = 1 }, { first = 4, last = 5, port = 2 },
  })
  expect.equal({ terminal:groups(), terminal:deletion(), m.nodes[4].label }, { { { 2, 3 } }, {}, 3 })
end)

test("a missing interval drops packets, and check names the port", function()
  local m = machine.switch { nodes = 3 }
  m.switches[1]:set_intervals({ { first = 0, last = 0, port = 0 }, { first = 1, last = 1, port = 1 } }, { input = 0 })
  local ok, report = m:check()
  assert(not ok and report:find("node3 (label 2) cannot be reached from switch1 port 0", 1, true), report)
  expect.equal({ m:route(m.nodes[1], m.nodes[3]) }, { nil, "switch1 port 0 has no interval for label 2" })
  expect.equal({ arrives(m, m.nodes[1], m.nodes[2]), arrives(m, m.nodes[1], m.nodes[3]) }, { true, false })
  assert(m:counters().drops.unroutable > 0)
end)

test("header deletion lets two switches use the same labels", function()
  local m = machine.grid { shape = { 2 } }
  local a, b = m.nodes[1], m.nodes[2]
  for _, switch in ipairs(m.switches) do
    switch:set_intervals { { first = 0, last = 0, port = 0 }, { first = 9, last = 9, port = 1 } }
    switch:set_deletion { 1 }
  end
  expect.equal(m:check(), nil)
  m:set_header(a, b, { 9, 0 })
  m:set_header(b, a, { 9, 0 })
  local route = m:route(a, b)
  expect.equal({ route[1].header, route[2].header, route[3].to }, { { 9, 0 }, { 0 }, "node2" })
  expect.equal(m:route(a, { 9, 9, 0 })[4].to, "node1")
  expect.equal({ m:check(), arrives(m, a, b) }, { true, true })
end)

test("a failed link in a group swallows packets until the script relabels", function()
  local m = machine.clos { nodes = 32, uplinks = 2 }
  local function dropped()
    local before = m:counters().dropped
    traffic.run { machine = m, pattern = "uniform", packet = 32, load = 0.05, duration = 1 * ms }
    return m:counters().dropped - before
  end
  local uplink = m:route(m.nodes[1], m.nodes[32])[2].link
  uplink:fail()
  local ok, report = m:check()
  assert(not ok and report:find(uplink.name, 1, true) and dropped() > 0, report)
  assert(m:relabel())
  expect.equal({ m:check(), dropped() }, { true, 0 })
end)

for _, profile in ipairs { "t9000", "myrinet" } do
  test("relabelling goes round a failed switch with " .. profile, function()
    local m = machine.clos { nodes = 4, per_switch = 2, uplinks = 2, centres = 2, profile = profile }
    local a, b = m.nodes[1], m.nodes[3]
    local centre = m:switch(m:route(a, b)[2].to)
    centre:fail()
    assert(select(2, m:check()):find(centre.name .. " has failed"))
    m:relabel()
    expect.equal({ centre.failed, m:check(), arrives(m, a, b) }, { true, true, true })
    centre:restore()
    m:relabel()
    expect.equal({ m:route(a, b)[2].to, arrives(m, a, b) }, { centre.name, true })
  end)
end

test("a node that no link reaches is named", function()
  local m = machine.switch { nodes = 3 }
  m.links[1]:fail()
  m:relabel()
  expect.equal({ m:check() }, { nil, "node1 cannot reach node2: no working links join them" })
end)

test("relabelling cures a torus", function()
  local m = machine.torus { shape = { 4, 4 }, routing = "shortest" }
  assert(select(2, m:check()):find("4 links form a dependency cycle"))
  expect.equal(m:relabel { routing = "universal" }, nil)
  expect.equal({ m:relabel { routing = "adaptive" }, m:check() }, { true, true })
end)

test("the spy finds two cables that were swapped", function()
  local function wire(first, second)
    local b = machine.builder()
    b:link(b:node("a"), b:switch("s"), { b_port = first })
    b:link(b:node("b"), "s", { b_port = second })
    return b:build()
  end
  wire(0, 1):save("plan.dot")
  local m = wire(1, 0)
  expect.equal(m:spy { against = "plan.dot", save = "found.dot" }.problems, {
    "a port 0 leads to s port 1, not to s port 0", "b port 0 leads to s port 0, not to s port 1",
  })
  local survey = m:spy { against = machine.load("found.dot") }
  expect.equal({ survey.ok, survey.nodes, survey.switches, #survey.links }, { true, { "a", "b" }, { "s" }, 2 })
end)

test("the spy works among traffic, and names a dead cable", function()
  local m = machine.clos { nodes = 20, uplinks = 2 }
  m.nodes[20].links[1]:fail()
  local ch = m:channel(m.nodes[1], m.nodes[19])
  m.nodes[1]:spawn(function() ch:send(blob(20 * KB)) end)
  local reader = m.nodes[19]:spawn(function() return #ch:recv() end)
  local survey = m:spy()
  expect.equal({ survey.problems[1], #survey.nodes, reader:join() },
    { "terminal2 port 3 has a cable, but nothing answers on it", 19, 20 * KB })
end)

test("routes that pass the check survive overload on random graphs", function()
  for seed = 1, 12 do
    sim.reset { seed = seed }
    local b, switches = machine.builder(), 8
    for s = 1, switches do
      b:link(b:node(), b:switch())
      if s > 1 then b:link("switch" .. s, "switch" .. s - 1) end
    end
    b:link("switch1", "switch" .. switches)
    for _ = 1, seed % 4 do b:link("switch" .. math.random(switches), "switch" .. math.random(switches)) end
    local m = b:build { routing = seed % 2 == 0 and "adaptive" or "deterministic" }
    assert(m:check())
    assert(traffic.run { machine = m, pattern = "uniform", packet = 512, load = 1, duration = 5 * ms }.packets > 100)
    expect.equal(m:counters().dropped, 0)
  end
end)

test("universal routing spreads a pattern that deterministic routes send over one link", function()
  local function elapsed(routing)
    sim.reset()
    local m = machine.clos { nodes = 16, per_switch = 4, uplinks = 4, centres = 4, routing = routing, link_rate = "10Mbit/s" }
    for terminal = 0, 3 do -- the first node of every terminal switch climbs to the first centre
      local from, to = m.nodes[4 * terminal + 1], m.nodes[terminal + 1]
      if from ~= to then
        local ch = m:channel(from, to)
        from:spawn(function() ch:send(blob(8 * KB)) end)
        to:spawn(function() ch:recv() end)
      end
    end
    sim.run()
    return sim.now()
  end
  assert(elapsed("universal") < 0.7 * elapsed("deterministic"))
end)

test("a channel made before a failure moves to another network when relabelled", function()
  local m = machine.switch { nodes = 2, networks = 2 }
  local a, b = m.nodes[1], m.nodes[2]
  local ch = m:channel(a, b)
  m.switches[1]:fail()
  m:relabel()
  a:spawn(function() ch:send("x") end)
  expect.equal({ ch:recv(), m:route(a, b)[1].to, m:counters().dropped }, { "x", "net2.switch1", 0 })
  sim.run()
end)

test("the tables of the built-in shapes fit a real C104", function()
  for _, m in ipairs {
    machine.clos { nodes = 512 }, machine.clos { nodes = 512, routing = "universal" }, machine.gpmimd { boards = 8 },
    machine.torus { shape = { 4, 4 }, per_switch = 16, width = 4 }, machine.hypercube { dimensions = 4 },
  } do
    for _, switch in ipairs(m.switches) do
      assert(#switch:intervals() <= 36, switch.name)
      for _, group in ipairs(switch:groups()) do expect.equal(group[#group] - group[1] + 1, #group) end
    end
  end
end)

test("a switch can be programmed and watched while its data links are down", function()
  local m = machine.switch { nodes = 2 }
  for _, link in ipairs(m.links) do link:fail() end
  local intervals = { { first = 0, last = 1, port = 0 } }
  m.switches[1]:set_intervals(intervals)
  expect.equal(m.switches[1]:intervals(), intervals)
  assert(select(2, m:check()):find(m.links[1].name, 1, true))
end)
