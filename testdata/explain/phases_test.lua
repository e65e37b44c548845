-- What shared links cost, held to the same traffic on one switch, where no two flows of a shift share a link.
local NODES, SIZE = 11, 256 * KB

local profiles = {
  { name = "LogGP", profile = "cluster.json" },
  { name = "fluid", profile = "infiniband", detail = "fluid" },
  { name = "InfiniBand", profile = "infiniband" },
  { name = "RoCE", profile = "roce" },
}

local function run(kind, program, shared)
  sim.reset()
  local options = { nodes = NODES, window = "4MB", profile = kind.profile, detail = kind.detail }
  if shared then options.per_switch, options.uplinks, options.routing = 4, 4, "deterministic" end
  local m = (shared and machine.clos or machine.switch)(options)
  program(m, function(node, k)
    node:send(m.nodes[(node.id - 1 + k) % NODES + 1], blob(kind.size or SIZE, k))
  end)
  local claimed = 0
  for _, phase in ipairs(m:phases()) do claimed = claimed + phase.lost end
  return { time = sim.now(), claimed = claimed, sentence = m:bottleneck().sentence, phases = m:phases(), usage = m:usage() }
end

--- Gives the run with shared links, and what they really cost it.
local function compare(kind, program)
  local alone, shared = run(kind, program, false), run(kind, program, true)
  expect.equal(alone.claimed, 0)
  assert(not alone.sentence:find("shar"), alone.sentence)
  return shared, shared.time - alone.time
end

local function has(text, words) assert(text:find(words, 1, true), text) end

local function in_phases(before)
  return function(m, send)
    for k = 1, NODES - 1 do
      m:spmd(function(node)
        before(k)
        send(node, k)
        node:recv()
      end)
    end
  end
end

--- Waits for a message with a tag, and keeps those that come before it.
local function matcher(node)
  local got = {}
  return function(tag)
    while not got[tag] do got[node:recv().value] = true end
  end
end

local function with_no_barrier(steps)
  return function(m, send)
    m:spmd(function(node)
      local wait = matcher(node)
      for k = 1, steps do
        send(node, k)
        wait(k)
      end
    end)
  end
end

for _, kind in ipairs(profiles) do
  test(kind.name .. ": phases cost what a network with no sharing saves", function()
    for _, compute in ipairs { 0, 50 * us } do
      local shared, cost = compare(kind, in_phases(function() sim.sleep(compute) end))
      expect.near(shared.claimed, cost, { rel = 0.15 })
      has(shared.sentence, "set the pace of 3 of 10 phases, and cost")
    end
  end)

  test(kind.name .. ": a barrier of messages ends a phase too", function()
    local shared, cost = compare(kind, function(m, send)
      m:spmd(function(node)
        local wait = matcher(node)
        for k = 1, NODES - 1 do
          send(node, k)
          wait(k)
          for _, distance in ipairs { 1, 2, 4, 8 } do
            node:send(m.nodes[(node.id - 1 + distance) % NODES + 1], blob(8, k .. "/" .. distance))
            wait(k .. "/" .. distance)
          end
        end
      end)
    end)
    assert(shared.claimed > 0.5 * cost and shared.claimed < 1.05 * cost, shared.claimed .. " against " .. cost)
    has(shared.sentence, "of 10 phases")
  end)

  test(kind.name .. ": with no barrier the cost is a lower bound", function()
    local shared, cost = compare(kind, with_no_barrier(NODES - 1))
    assert(shared.claimed > 0.35 * cost and shared.claimed <= cost, shared.claimed .. " against " .. cost)
    has(shared.sentence, "no barrier between them, and cost at least")
  end)

  test(kind.name .. ": phases that a clock starts cost the run nothing", function()
    local shared, cost = compare(kind, in_phases(function(k) sim.sleep(k * 100 * us - sim.now()) end))
    assert(cost < shared.claimed / 10)
    has(shared.sentence, "Nothing is saturated")
    has(shared.sentence, "the traffic does not show that it does")
  end)

  test(kind.name .. ": random traffic has no phases to blame", function()
    local shared = run(kind, function(m, send)
      m:spmd(function(node)
        local random = sim.random(node.name)
        sim.spawn(function() for _ = 1, 2 * (NODES - 1) do node:recv() end end)
        for k = 1, 2 * (NODES - 1) do
          sim.sleep(random:exp(80 * us))
          send(node, (k - 1) % (NODES - 1) + 1)
        end
      end)
      sim.run()
    end, true)
    expect.equal(shared.claimed, 0)
    has(shared.sentence, "Nothing is saturated")
  end)

  test(kind.name .. ": a slow node is not the links' fault", function()
    local shared = run(kind, function(m, send)
      for k = 1, NODES - 1 do
        m:spmd(function(node)
          if node.id == 1 then sim.sleep(500 * us) end
          send(node, k == 4 and 1 or k % 2 + 1)
          node:recv()
        end)
      end
    end, true)
    expect.equal(shared.claimed, 0)
  end)

  test(kind.name .. ": the link and the flows are the ones that collide", function()
    sim.reset()
    local m = machine.clos { nodes = 8, per_switch = 4, uplinks = 1, window = "4MB", profile = kind.profile, detail = kind.detail }
    local partner = { 5, 6, 4, 3, 7, 8 } -- the first two go up one link, and each other has its own
    m:spmd(function(node)
      if partner[node.id] then node:send(m.nodes[partner[node.id]], blob(SIZE)) end
      if node.id >= 3 then node:recv() end
    end)
    local link = m:phases()[1].links[1]
    table.sort(link.flows)
    expect.equal(link.flows, { "node1 to node5", "node2 to node6" })
    has(link.name, "centre1")
  end)
end

test("TCP: a flow whose acknowledgements wait at a shared link is late too", function()
  local shared, cost = compare({ profile = "tcp", size = 1 * MB }, in_phases(function() end))
  assert(shared.claimed > 0.65 * cost and shared.claimed <= cost, shared.claimed .. " against " .. cost)
end)

test("steps with no barrier are explained while they go on", function()
  local shared = run(profiles[1], function(m, send)
    for _, node in ipairs(m.nodes) do
      node:spawn({ daemon = true }, function()
        local wait = matcher(node)
        for k = 1, 1e6 do
          if k % NODES ~= 0 then
            send(node, k)
            wait(k)
          end
        end
      end)
    end
    sim.sleep(1 * ms)
    expect.equal(m:explain(), m:explain())
  end, true)
  has(shared.sentence, "no barrier between them")
end)

test("a wormhole machine names the link that packets waited for, if they waited much", function()
  for uplinks, named in pairs { [1] = true, [6] = false } do
    sim.reset()
    local m = machine.clos { nodes = 27, per_switch = 6, uplinks = uplinks, routing = "deterministic" }
    for k = 6, 9 do
      m:spmd(function(node)
        node:send(m.nodes[(node.id - 1 + k) % 27 + 1], blob(2 * KB))
        node:recv()
      end)
      sim.sleep(2 * ms)
    end
    expect.equal(m:bottleneck().sentence:find("Packets waited longest for terminal") ~= nil, named)
    m.links[1]:fail()
    assert(m:bottleneck().sentence:find("^[^\n]* Faults: "))
    sim.sleep(10 * sec)
    assert(not m:bottleneck().sentence:find("Packets"), "the machine is now all but idle")
  end
end)

--- Four nodes send through one uplink in each of 12 phases, which start no sooner than a clock lets them.
local function through_one_uplink(period, receiver)
  local m = machine.clos { nodes = 8, per_switch = 4, uplinks = 1, profile = "infiniband" }
  for k = 0, 11 do
    sim.sleep(math.max(k * period - sim.now(), 0))
    for id = 1, 4 do m.nodes[id]:spawn(function() m.nodes[id]:send(m.nodes[receiver(id)], blob(100 * KB)) end) end
    for id = 1, 4 do m.nodes[receiver(id)]:recv() end
  end
  return m:bottleneck().sentence
end

test("equal phases that a quick clock starts are not said to cost the run", function()
  local sentence = through_one_uplink(30 * us, function(id) return id + 4 end)
  has(sentence, "if each phase waits for the one before")
  assert(not sentence:find("bottleneck") and not sentence:find("one node"), sentence)
end)

test("a saturated link is still given the cost of its phases", function()
  local sentence = through_one_uplink(0, function(id) return id + 4 end)
  has(sentence, "The bottleneck is the centre links")
  has(sentence, "12 of 12 phases, and cost")
end)

test("flows that go to one node are not left to look like a lack of uplinks", function()
  has(through_one_uplink(100 * us, function() return 5 end), "Those flows go to one node")
  sim.reset()
  assert(not through_one_uplink(0, function() return 5 end):find("hase"))
end)

test("a loss does not hide late phases", function()
  sim.buffer { capacity = 1 }:put(2)
  local sentence = through_one_uplink(100 * us, function(id) return id + 4 end)
  has(sentence, "which turns work away")
  has(sentence, "Phases were late")
end)

test("an incast that saturates its link is said once", function()
  local m = machine.switch { nodes = 9, profile = "infiniband", detail = "fluid" }
  m:spmd(function(node)
    if node.id > 1 then return node:send(m.nodes[1], blob(SIZE)) end
    for _ = 2, 9 do node:recv() end
  end)
  has(m:bottleneck().sentence, "The bottleneck is the link switch1:0 -> node1:0")
  assert(not m:bottleneck().sentence:find("hase"))
end)
