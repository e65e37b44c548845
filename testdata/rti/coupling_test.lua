-- Federates that share nodes, span them, change, come late and die.

local function cluster(nodes)
  return machine.loggp { nodes = nodes, latency = 10 * us, bandwidth = 100 * MB }
end

local function data(_, events)
  local list = {}
  for i, event in ipairs(events) do list[i] = event.data end
  return list
end

test("joining again after a timeout resumes, however short the timeout", function()
  local got = cluster(2):spmd(function(node)
    if node.id == 2 then sim.sleep(200 * us) end
    local fed
    local tries = 0
    repeat
      fed, tries = rti.federate(node, { lookahead = 1, subscribe = { "t" }, timeout = 1 * us }), tries + 1
      if not fed then expect.error(function() rti.federate(node, { lookahead = 2 }) end, "with other options") end
    until fed
    assert(tries > 10)
    expect.equal(fed:send("t", 1, node.name), 2)
    local events = data(fed:advance(5))
    fed:resign()
    return events
  end)
  expect.equal(got, { { "node1", "node2" }, { "node1", "node2" } })
end)

--- Steps three federates to time 6 while one is struck down, and returns what each survivor saw.
local function survive(victim, strike, options)
  local m, processes, seen = cluster(3), {}, {}
  for i, node in ipairs(m.nodes) do
    processes[i] = node:spawn(function()
      local fed, log = rti.federate(node, options), {}
      for time = 1, 6 do
        node:compute(1 * ms)
        fed:send("t", time, i .. "@" .. time)
        local granted, events = fed:advance(time, { timeout = 5 * ms })
        if not granted then
          fed:evict(m.nodes[victim].name)
          granted, events = fed:advance(time)
        end
        log[time] = table.concat(data(granted, events), " ")
      end
      seen[#seen + 1] = { log[2], log[6], fed:evicted() }
      fed:resign()
    end)
  end
  sim.after(3 * ms, function() strike(m.nodes[victim], processes[victim]) end)
  sim.run()
  return seen
end

for how, strike in pairs {
  crashed = function(node) node:crash() end,
  killed = function(_, process) process:kill() end,
  restored = function(node) node:crash() node:restore() end,
} do
  for _, extra in ipairs { "survive", "topology", "count_transients" } do
    test("the others go on without a federate that is " .. how .. ", with " .. extra, function()
      for victim, last in ipairs { "2@6 3@6", "1@6 3@6", "1@6 2@6" } do
        sim.reset()
        local want = { "1@2 2@2 3@2", last, { "node" .. victim } }
        expect.equal(survive(victim, strike, { lookahead = 1, subscribe = { "t" }, publish = { "t" }, [extra] = true }), { want, want })
      end
    end)
  end
end

test("a result that a death cut short reaches the rest, though its holder does not move", function()
  for moment = 0, 100 * us, 4 * us do
    sim.reset()
    local m, granted = cluster(4), nil
    for _, node in ipairs(m.nodes) do
      node:spawn(function()
        local fed = rti.federate(node, { lookahead = 10, survive = true })
        sim.sleep(1 * ms - sim.now())
        if node.id == 2 then sim.sleep(moment) node:crash() end -- it is node 4's parent
        if node.id == 1 then node:recv() end
        if node.id == 4 then granted = fed:advance(5) node:send(m.nodes[1], "") end
        fed:resign()
      end)
    end
    sim.run()
    expect.equal(granted, 5)
  end
end)

test("a node that crashed before anyone joined is evicted too", function()
  local m = cluster(2)
  m.nodes[1]:crash()
  local fed = rti.federate(m.nodes[2], { survive = true })
  expect.equal({ (fed:advance(5)), fed:evicted() }, { 5, { "node1" } })
end)

test("a send that waits for a dead node's window ends with the eviction", function()
  local m = cluster(3)
  local got = {}
  for _, node in ipairs(m.nodes) do
    node:spawn(function()
      local fed = rti.federate(node, { lookahead = 1, subscribe = node.id > 1 and { "t" } or {} })
      if node.id == 2 then sim.sleep(1 * ms) node:crash() end
      if node.id == 3 then sim.sleep(50 * ms) fed:evict("node2") end
      for _ = 1, node.id == 1 and 10 or 0 do
        fed:send("t", 1, blob(30 * KiB))
        sim.sleep(1 * ms)
      end
      got[node.id] = #select(2, fed:advance(1))
      fed:resign()
    end)
  end
  sim.run()
  expect.equal(got, { [1] = 0, [3] = 10 })
end)

test("the stall after a death names the remedy, which then works", function()
  local m, feds, reached = cluster(2), {}, nil
  for i, node in ipairs(m.nodes) do
    node:spawn(function()
      feds[i] = rti.federate(node, { lookahead = 1 })
      if i == 1 then sim.sleep(1 * ms) node:crash() end
      reached = feds[i]:advance(5)
    end)
  end
  expect.error(sim.run, 'to go on without node1, a survivor can call evict%("node1"%)')
  expect.error(function() feds[2]:evict("nod1") end, 'no federate is named "nod1".*node1')
  feds[2]:evict("node1")
  sim.run()
  expect.equal(reached, 5)
  assert(rti.status():find("node1 has been evicted"))
end)

test("a living federate that is evicted is told", function()
  local got = cluster(2):spmd(function(node)
    local fed = rti.federate(node, { lookahead = 1 })
    if node.id == 1 then fed:evict("node2") end
    local outcome = { fed:advance(5) }
    fed:resign()
    return outcome
  end)
  expect.equal(got, { { 5, {} }, { nil, "evicted" } })
end)

test("federates share a node, span nodes and leave one out", function()
  local m = cluster(4)
  local n, got = m.nodes, {}
  local federates = { ocean = { n[3], n[2] }, logger = n[2], n[4] }
  for _, part in ipairs { { 2, "ocean" }, { 3 }, { 2, "logger" }, { 4 } } do
    local node = n[part[1]]
    node:spawn(function()
      local fed = rti.federate(node, { federates = federates, name = part[2], lookahead = 1, subscribe = { "t" } })
      expect.equal(fed:send("t", 2, blob(10, { fed.name })), 3)
      local time, events = fed:next_event()
      local log = { time }
      for i, event in ipairs(events) do
        expect.equal(event.data.value[1], event.federate)
        log[i + 1] = event.federate .. event.from.id
      end
      got[#got + 1] = log
      fed:resign()
    end)
  end
  sim.run()
  local want = { 2, "logger2", "ocean3", "ocean2", "node44" }
  expect.equal(got, { want, want, want, want })
  expect.error(function() rti.federate(n[1], { federates = federates }) end, "takes no part")
  expect.error(function() rti.federate(n[2], { federates = federates }) end, "must give a name")
  expect.error(function() rti.federate(n[2], { federates = federates, name = "oecan" }) end, 'no federate named "oecan"')
  expect.error(function() rti.federate(n[1], { name = "x" }) end, "needs a table of federates")
  expect.error(function() rti.federate(n[1], { federates = { x = { n[1], n[1] } } }) end, "lists node1 twice")
  expect.error(function() rti.federate(n[1], { federates = { x = 1 } }) end, "expected a node")
end)

test("the nodes of a federate must agree", function()
  local function run(options, act)
    sim.reset()
    local m = cluster(2)
    return m:spmd(function(node)
      local settings = options(node)
      settings.federates = { pair = m.nodes }
      return select(2, pcall(function() act(rti.federate(node, settings), node) end))
    end)
  end
  local function alike() return {} end
  local function unlike(node) return { lookahead = node.id } end
  for pattern, errors in pairs {
    ["node1 asks to join with lookahead 1.* but node2 asks to join with lookahead 2"] = run(unlike),
    ["node1 asks for time 1, but node2 asks for time 2"] = run(alike, function(fed, node) fed:advance(node.id) end),
  } do
    assert(errors[1]:find(pattern) and errors[2]:find(pattern), errors[2])
  end
  for leaver = 1, 2 do
    local errors = run(alike, function(fed, node) return node.id == leaver and fed:resign() or node.id ~= leaver and fed:advance(1) end)
    assert(errors[3 - leaver]:find("node" .. leaver .. " asks to resign"), errors[3 - leaver])
  end
end)

test("nodes that differ in the table of federates, or in survive, are told", function()
  for _, option in ipairs { "survive", "federates" } do
    sim.reset()
    local m = cluster(2)
    local value = option == "survive" or { a = m.nodes[1], b = m.nodes[2] }
    expect.error(function()
      m:spmd(function(node) rti.federate(node, { [option] = node.id == 2 and value or nil }) end)
    end, "must be the same on every node")
    sim.reset()
  end
end)

for _, topology in ipairs { false, true } do
  test("a lookahead rises at once and falls as time advances" .. (topology and ", with a topology" or ""), function()
    local m = cluster(2)
    m:spmd(function(node)
      local fed = rti.federate(node, { lookahead = 1, topology = topology, publish = { "t" .. node.id }, subscribe = { "t1" } })
      if node.id == 2 then
        expect.equal(fed:advance(9.5), 9.5)
        expect.equal({ fed:advance(10, { timeout = 1 * ms }) }, { nil, "timeout" })
        node:send(m.nodes[1], "")
        expect.equal(data(fed:advance(10)), { "first" })
        return fed:resign()
      end
      fed:set_lookahead(10)
      fed:set_lookahead(2)
      node:recv()
      fed:advance(3)
      expect.equal(fed:lookahead(), 7)
      expect.error(function() fed:send("t1", 5) end, "falls only as time advances, and the earliest stamp is still 10")
      fed:send("t1", 10, "first")
      fed:advance(9)
      expect.equal(fed:lookahead(), 2)
      fed:resign()
    end)
  end)
end

test("with a topology, a late subscriber waits for the publisher, and gets nothing from its past", function()
  local m = cluster(2)
  local got = m:spmd(function(node)
    local fed = rti.federate(node, { lookahead = 1, topology = true, publish = node.id == 1 and { "t" } or {} })
    if node.id == 1 then
      node:recv()
      for _, time in ipairs { 5, 11, 13 } do fed:send("t", time, "at " .. time) end
      return fed:resign() or false
    end
    fed:advance(10)
    fed:subscribe("t")
    node:send(m.nodes[1], "")
    local events = data(fed:advance(12))
    fed:unsubscribe("t")
    expect.error(function() fed:unsubscribe("t") end, "does not subscribe")
    return { events, data(fed:advance(20)), fed:counters().discarded }
  end)
  expect.equal(got[2], { { "at 11" }, {}, 2 })
  assert(rti.status():find("2 discarded after a change of subscription"))
end)

test("a time type's own encoder is used, and its mistakes are named", function()
  local function round(encode, decode)
    sim.reset()
    local time = { less = function(a, b) return a.n < b.n end, infinity = { n = math.huge }, encode = encode, decode = decode }
    return cluster(2):spmd(function(node)
      local kit, lbts = rti.init(node, { time = time }), nil
      kit.tm:start({ n = node.id }, function(value) lbts = value end)
      return kit:tick_until(function() return lbts end)
    end)
  end
  local function encode(t) return string.pack("d", t.n) end
  local function decode(bytes) return { n = string.unpack("d", bytes), decoded = true } end
  expect.equal(round(encode, decode)[2], { n = 1, decoded = true })
  expect.error(function() round(encode) end, "both encode and decode")
  expect.error(function() round(function() return 5 end, decode) end, "result of encode: expected a string")
  expect.error(function() round(encode, function() end) end, "result of decode: expected a logical time")
  sim.reset()
end)
