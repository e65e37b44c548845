-- Federates.

local function cluster(nodes, jitter)
  return machine.loggp { nodes = nodes, latency = 10 * us, bandwidth = 100 * MB, jitter = jitter }
end

local function brief(time, events)
  local list = { time }
  for _, event in ipairs(events) do list[#list + 1] = event.data end
  return list
end

local available = { available = true }

test("ties go by sender, then by order of sending, whatever the topic", function()
  local got = cluster(3, 1 * ms):spmd(function(node)
    local fed = rti.federate(node, { lookahead = 1, subscribe = { "a", "b", "a" } })
    sim.sleep((3 - node.id) * 5 * ms)
    expect.equal(fed:send("b", 2, node.id .. "x"), 3)
    fed:send("a", 2, node.id .. "y")
    local grant = brief(fed:advance(2))
    fed:resign()
    return grant
  end)
  for _, grant in ipairs(got) do expect.equal(grant, { 2, "1x", "1y", "2x", "2y", "3x", "3y" }) end
end)

test("a stamp on a slow path holds back the grant and a later stamp", function()
  local m = cluster(3)
  local got = m:spmd(function(node)
    local fed = rti.federate(node, { lookahead = 1, subscribe = node.id == 3 and { "c" } or {} })
    if node.id == 1 then fed:send("c", 8, "fast") end
    if node.id == 2 then fed:send("c", 5, blob(60 * KiB)) end
    local times = {}
    while node.id == 3 and fed:now() < 10 do times[#times + 1] = fed:next_event(10) end
    fed:resign()
    return times
  end)
  expect.equal(got[3], { 5, 8, 10 })
end)

for _, topology in ipairs { false, true } do
  test("zero lookahead has no epsilon" .. (topology and ", with a topology" or ""), function()
    local got = cluster(2, 100 * us):spmd(function(node)
      local out = "to" .. 3 - node.id
      local fed = rti.federate(node, { subscribe = { "to" .. node.id }, publish = { out }, topology = topology })
      local log = {}
      if node.id == 1 then
        fed:advance(4, available)
        fed:send(out, 4, "ping")
      end
      log[1] = brief(fed:next_event(9, available))
      if node.id == 2 then fed:send(out, 4, "pong") end
      log[2] = brief(fed:advance(4))
      expect.error(function() fed:send(out, 4) end, "that time is closed")
      log[3] = brief(fed:next_event(math.huge))
      return log
    end)
    expect.equal(got[1], { { 4, "pong" }, { 4 }, { math.huge } })
    expect.equal(got[2], { { 4, "ping" }, { 4 }, { math.huge } })
  end)
end

test("a loop of available requests at one time lets the event come", function()
  cluster(2):spmd(function(node)
    local fed = rti.federate(node, { subscribe = { "t" } })
    if node.id == 2 then fed:send("t", 0) end
    repeat local _, events = fed:advance(0, available) until #events > 0
    fed:resign()
  end)
end)

test("mistakes are errors at the call", function()
  local node = cluster(1).nodes[1]
  expect.error(function() rti.federate(node, { lookahead = -1 }) end, "at least 0")
  expect.error(function() rti.federate(node, { algorithm = "butterfly", topology = true }) end, "needs the tree")
  local fed = rti.federate(node, { lookahead = 2, publish = { "news" } })
  expect.error(function() rti.federate(node) end, "already a federate")
  expect.equal(fed:advance(10), 10)
  assert(sim.now() < 1 * ms, "logical time is not the clock")
  expect.equal(fed:send("news", 12), 0)
  expect.error(function() fed:send("news", 11.5) end, "into the past.*earliest stamp is 12, got 11.5$")
  expect.error(function() fed:send("news", math.huge) end, "finite")
  expect.error(function() fed:send("nwes", 12) end, 'topic "nwes".*news')
  expect.error(function() fed:advance(9) end, "already 10")
  expect.error(function() fed:advance("11s") end, "plain number")
  fed:resign()
  expect.error(function() fed:advance(20) end, "has resigned")
end)

test("a stamp that is early only by rounding is refused, with the cure", function()
  local fed = rti.federate(cluster(1).nodes[1], { lookahead = 0.1, publish = { "news" } })
  fed:advance(0.2)
  expect.error(function() fed:send("news", 0.3) end, "0.30000000000000004, got 0.3; decimal fractions round")
  expect.equal(fed:send("news", fed:now() + 0.1), 0)
end)

test("resigning with an event on its way: the others go on, and it is counted", function()
  local m = cluster(3)
  local feds = m:spmd(function(node)
    local fed = rti.federate(node, { lookahead = 1, subscribe = { "to" .. node.id } })
    if node.id == 1 then
      fed:resign() -- the root of the tree, and the name server
    else
      sim.sleep(1 * ms)
      if node.id == 2 then fed:send("to1", 3) end
      for time = 1, 5 do expect.equal(fed:advance(time), time) end
      fed:resign()
    end
    return fed
  end)
  expect.equal(feds[1]:counters().undelivered, 1)
  assert(rti.status(m):find("node1 has resigned[^\n]*1 undelivered because it resigned"))
  expect.equal({ feds[2]:holder() }, { nil, "unbounded" })
end)

test("a federate that is busy elsewhere holds the others only by its promise", function()
  local m = cluster(2)
  m:spmd(function(node)
    local fed = rti.federate(node, { lookahead = 10 })
    if node.id == 1 then return node:recv() end
    expect.equal(fed:advance(5), 5)
    expect.equal({ fed:advance(15, { timeout = 1 * ms }) }, { nil, "timeout" })
    expect.error(function() fed:advance(6) end, "has not been granted yet")
    node:send(m.nodes[1], "")
  end)
end)

--- Runs three federates, of which the third never advances, and returns the report.
local function stall(options, idle)
  local feds = {}
  local ok, report = pcall(function()
    cluster(3):spmd(function(node)
      local settings = { lookahead = 1, subscribe = { "t" }, publish = { "t" } }
      for name, value in pairs(options) do settings[name] = value end
      feds[node.id] = rti.federate(node, settings)
      if node.id == 3 then return idle(node) end
      for time = 1, 10 do feds[node.id]:advance(time) end
    end)
  end)
  assert(not ok and report:find("node3 holds the bound at 1: it is at logical time 0 with lookahead 1, has not asked"), report)
  local node, time = feds[1]:holder()
  expect.equal({ node.id, time }, { 3, 1 })
  assert(rti.status():find("node3 holds the bound"))
  return report
end

for _, options in ipairs { {}, { algorithm = "butterfly" }, { algorithm = "star" }, { topology = true } } do
  test("a federate that never advances is named: " .. (next(options) or "tree"), function()
    local report = stall(options, function() end)
    assert(report:find("deadlock") and report:find("ended without resigning"), report)
    assert(sim.now() < 1 * ms, "the clock ran on")
  end)
end

test("a federate that idles for ever meets the progress limit", function()
  local report = stall({ patience = 20 * ms }, function() while true do sim.sleep(1 * ms) end end)
  assert(report:find("limit reached: no federate's logical time has moved for 20 ms"), report)
end)

test("the progress limit needs no option", function()
  assert(stall({}, function() while true do sim.sleep(60) end end):find("limit reached"))
end)

test("polling with a timeout meets the progress limit too", function()
  expect.error(function()
    cluster(2):spmd(function(node)
      local fed = rti.federate(node, { lookahead = 1, patience = 20 * ms })
      while node.id == 1 and not fed:advance(5, { timeout = 1 * us }) do sim.sleep(3 * ms) end
    end)
  end, "limit reached.*node2 holds the bound at 1")
end)

test("a long computation is not a stall", function()
  cluster(2):spmd(function(node)
    local fed = rti.federate(node, { lookahead = 1 })
    if node.id == 1 then node:compute(3600) end
    expect.equal({ (fed:advance(5)), (fed:advance(5)) }, { 5, 5 })
    node:compute(2 * 24 * 3600) -- nobody is waiting
    expect.equal(fed:advance(6), 6)
    fed:resign()
  end)
end)

test("a node that never joins is named", function()
  expect.error(function()
    cluster(3):spmd(function(node) if node.id ~= 2 then rti.federate(node) end end)
  end, "node2 has not joined the federation")
end)

test("a crashed node is named", function()
  expect.error(function()
    cluster(3):spmd(function(node)
      local fed = rti.federate(node, { lookahead = node.id == 3 and 100 or 1 })
      if node.id == 3 then node:crash() end
      fed:advance(5)
    end)
  end, "node3 has yet to take part in LBTS transaction 0")
end)

test("with a topology, a stuck federate holds only those that it can reach", function()
  local got = cluster(3):spmd(function(node)
    local fed = rti.federate(node, {
      lookahead = 1, topology = true, publish = { "from" .. node.id }, subscribe = node.id == 2 and { "from1" } or {},
    })
    expect.error(function() fed:send("other", 5) end, "only on the topics that it publishes")
    return node.id > 1 and fed:advance(100, { timeout = 10 * ms }) or false
  end)
  expect.equal(got, { false, false, 100 })
end)

test("a kit and a federate share a node", function()
  cluster(2):spmd(function(node)
    local kit, fed = rti.init(node), rti.federate(node, { lookahead = 1 })
    for time = 1, 3 do
      expect.equal(fed:advance(time), time)
      kit.mcast:barrier()
    end
    fed:resign()
  end)
end)
