-- Nodes with cores, and messages within a node.

local inside = { latency = 1 * us, bandwidth = 10 * GB, send_overhead = 0.25 * us, recv_overhead = 0.5 * us }
local one_way = 1.75 * us

local kinds = {
  { "loggp", machine.loggp, { latency = 10 * us, bandwidth = 1 * GB } },
  { "loggp on a topology", machine.switch, { profile = "myrinet" } },
  { "infiniband", machine.switch, { profile = "infiniband" } },
  { "roce", machine.switch, { profile = "roce" } },
  { "fluid tcp", machine.switch, { profile = "tcp", detail = "fluid" } },
}

local function builder(kind)
  return function(options)
    sim.reset()
    options.nodes = 2
    for name, value in pairs(kind[3]) do options[name] = value end
    local m = kind[2](options)
    return m.nodes[1], m
  end
end

local function near(got, want) expect.near(got, want, { rel = 1e-6 }) end

for _, kind in ipairs(kinds) do
  local build = builder(kind)

  test(kind[1] .. ": processes compute at once, as far as there are cores", function()
    for _, case in ipairs { { nil, 16 * ms }, { 4, 4 * ms }, { 16, 1 * ms }, { 64, 1 * ms } } do
      local node = build { cores = case[1] }
      for _ = 1, 16 do node:spawn(function() node:compute(1 * ms) end) end
      sim.run()
      near(sim.now(), case[2])
      expect.equal(node.cores, case[1] or 1)
    end
  end)

  test(kind[1] .. ": a message within a node has its own cost, and crosses no link", function()
    for _, size in ipairs { 0, 1 * KB, 1 * GB } do
      local node, m = build { cores = 2, inside = inside }
      node:spawn(function() node:send(node, blob(size)) end)
      node:recv()
      near(sim.now(), one_way + size / (10 * GB))
      expect.equal(m:counters().injected, 0)
      near(m:latency().total, sim.now())
    end
    local node = build {}
    node:send(node, blob(1 * KB))
    node:recv()
    expect.equal(sim.now(), 0)
  end)

  test(kind[1] .. ": cores and their costs are saved", function()
    local _, m = build { cores = 3, inside = inside }
    m:save("cores.dot")
    local node = machine.load("cores.dot").nodes[1]
    node:send(node, "")
    node:recv()
    near(sim.now(), one_way)
    expect.equal(node.cores, 3)
  end)
end

local build = builder(kinds[1])

test("a channel within a node is acknowledged after the latency", function()
  local node, m = build { cores = 2, inside = inside }
  local channel = m:channel(node, node)
  node:spawn(function() channel:recv() end)
  channel:send("")
  near(sim.now(), 2.25 * us)
end)

test("pairs copy at once, up to the memory's bandwidth", function()
  for _, case in ipairs { { nil, 1 * ms }, { 80 * GB, 1 * ms }, { 20 * GB, 4 * ms } } do
    local node, m = build { cores = 16, inside = { latency = 0, bandwidth = 10 * GB, memory_bandwidth = case[1] } }
    for _ = 1, 8 do
      local channel = m:channel(node, node)
      node:spawn(function() channel:send(blob(10 * MB)) end)
      node:spawn(function() channel:recv() end)
    end
    sim.run()
    near(sim.now(), case[2])
  end
end)

test("one busy process among idle cores is the bottleneck", function()
  local node, m = build { cores = 16 }
  node:compute(1 * ms)
  expect.equal(m:bottleneck().name, "node1.cpu (its busiest process, on one core)")
end)

test("MxN ranks of one node copy at once", function()
  local redistribute = require "lib.redistribute"
  local function seconds(cores)
    local node, m = build { cores = cores, inside = { latency = 0, bandwidth = 1 * MB } }
    local layout, nodes = mxn.layout { shape = { 4000 }, grid = { 4 } }, { node, node, node, node }
    return (redistribute.run(m, { from = layout, to = layout, from_nodes = nodes, to_nodes = nodes }))
  end
  expect.near(seconds(1), 32 * ms, { rel = 0.02 })
  expect.near(seconds(4), 8 * ms, { rel = 0.02 })
end)

test("federates of one node compute at once, and pay for their events", function()
  local function seconds(options)
    local node = build(options)
    for _, name in ipairs { "a", "b" } do
      node:spawn(function()
        local fed = rti.federate(node, { federates = { a = node, b = node }, name = name, lookahead = 1, subscribe = { name } })
        node:compute(10 * ms)
        fed:send(name == "a" and "b" or "a", 1, blob(20 * MB))
        expect.equal(#select(2, fed:advance(2)), 1)
        fed:resign()
      end)
    end
    sim.run()
    return sim.now()
  end
  near(seconds {}, 20 * ms)
  expect.near(seconds { cores = 2, inside = inside }, 12 * ms, { rel = 0.02 })
end)

test("wrong costs are refused", function()
  expect.error(function() build { inside = { latency = 1 * us } } end, "inside: give latency and bandwidth")
  expect.error(function() build { inside = { latency = 1 * us, bandwidth = 0 } } end, "inside.*bandwidth")
  expect.error(function() build { cores = 0 } end, "cores")
  expect.error(function() machine.switch { nodes = 2, cores = 2 } end, "cores")
end)
