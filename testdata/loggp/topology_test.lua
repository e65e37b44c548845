-- A LogGP profile on a topology: messages share the links as flows.

local function profile(fields)
  local file = assert(io.open("costs.json", "w"))
  file:write('{"format": "weft-loggp-profile", "version": 1, "segments": [{"from_bytes": 0, ', fields, "}]}")
  file:close()
  return "costs.json"
end

local function plain() return profile '"latency_us": 2, "bandwidth_mb_per_s": 10000' end

-- The microseconds that it takes to send each {from, to, bytes, count} at once.
local function elapsed(transfers)
  local start = sim.now_ps()
  for _, t in ipairs(transfers) do
    t[1]:spawn(function() for _ = 1, t[4] or 1 do t[1]:send(t[2], blob(t[3])) end end)
    t[2]:spawn(function() for _ = 1, t[4] or 1 do t[2]:recv() end end)
  end
  sim.run()
  return (sim.now_ps() - start) / 1e6
end

local function shift(m, by, bytes)
  local transfers = {}
  for i, node in ipairs(m.nodes) do transfers[i] = { node, m.nodes[(i - 1 + by) % #m.nodes + 1], bytes } end
  return elapsed(transfers)
end

test("a message alone, and a stream, take what they take with no topology", function()
  for _, fields in ipairs {
    '"latency_us": 2, "gap_us": 0.5, "send_overhead_us": 0.1, "bandwidth_mb_per_s": 700, "stream_bandwidth_mb_per_s": 900',
    '"latency_us": 1, "gap_us": 7, "recv_overhead_us": 0.3, "bandwidth_mb_per_s": 900, "stream_bandwidth_mb_per_s": 300',
  } do
    for _, bytes in ipairs { 0, 100, 50 * KB } do
      for _, count in ipairs { 1, 20 } do
        local function time(constructor)
          sim.reset()
          local nodes = constructor { nodes = 40, profile = profile(fields), window = "10MB" }.nodes
          return elapsed { { nodes[1], nodes[40], bytes, count } }
        end
        expect.equal(time(machine.clos), time(machine.loggp))
      end
    end
  end
end)

test("many senders of small messages pay the receiver's gap", function()
  local m = machine.switch { nodes = 11, profile = profile '"latency_us": 1, "gap_us": 5, "bandwidth_mb_per_s": 1000' }
  local transfers = {}
  for i = 1, 10 do transfers[i] = { m.nodes[i], m.nodes[11], 0 } end
  expect.near(elapsed(transfers), 9 * 5 + 1, { abs = 1e-5 })
end)

test("one fast uplink is as good as three slow ones", function()
  for _, rates in ipairs { { 30 }, { 10, 10, 10 } } do
    sim.reset()
    local b = machine.builder()
    local left, right = b:switch "left", b:switch "right"
    for i = 1, 6 do b:link(b:node("n" .. i), i <= 3 and left or right) end
    for _, rate in ipairs(rates) do b:link(left, right, { rate = rate * GB }) end
    expect.equal(shift(b:build { profile = plain() }, 3, 1 * MB), 102)
  end
end)

test("a short message does not wait behind long ones", function()
  local nodes = machine.clos { nodes = 8, per_switch = 4, uplinks = 1, profile = plain(), window = "50MB" }.nodes
  for i = 1, 3 do nodes[i]:send(nodes[5], blob(10 * MB)) end
  sim.sleep(50 * us)
  expect.near(elapsed { { nodes[4], nodes[8], 100 } }, 2 + 4 * 0.01, { abs = 1e-5 })
end)

test("every network carries traffic, of one large message or of a stream of small ones", function()
  for _, networks in ipairs { 1, 2, 4 } do
    sim.reset()
    local a, b = unpack(machine.switch { nodes = 2, networks = networks, profile = plain(), window = "50MB" }.nodes)
    expect.equal(elapsed { { a, b, 4 * MB } }, 2 + 400 / networks)
    expect.equal(elapsed { { a, b, 10 * KB, 400 } }, 2 + 400 / networks)
    expect.equal(elapsed { { a, b, 10 * KB } }, 3)
  end
end)

test("a message is striped by the rails' rates, and leaves one that is cut", function()
  local a, b = unpack(machine.switch { nodes = 2, networks = 2, profile = plain() }.nodes)
  a.links[2]:set_rate(2.5 * GB)
  expect.equal(elapsed { { a, b, 5 * MB } }, 402)
  sim.after(200 * us, function() b.links[2]:fail() end)
  expect.near(elapsed { { a, b, 5 * MB } }, 452, { abs = 1e-5 })
end)

test("adaptive routes avoid the links that fixed ones share", function()
  local function slow_shifts(routing)
    sim.reset()
    local m, slow = machine.clos { nodes = 23, per_switch = 5, uplinks = 5, ports = 10, profile = plain(), routing = routing }, 0
    for by = 1, 22 do
      if shift(m, by, 1 * MB) > 103 then slow = slow + 1 end
    end
    return slow
  end
  assert(slow_shifts "deterministic" > 10)
  expect.equal(slow_shifts "adaptive", 0)
  local m, random = machine.clos { nodes = 64, per_switch = 8, uplinks = 8, ports = 16, profile = plain() }, sim.random "partners"
  for _ = 1, 20 do
    local partners, transfers = { unpack(m.nodes) }, {}
    for i, node in ipairs(m.nodes) do transfers[i] = { node, table.remove(partners, random:int(1, #partners)), 1 * MB } end
    expect.equal(elapsed(transfers), 102)
  end
end)

test("adaptive routes use every uplink of a fabric that lacks some cables", function()
  local b = machine.builder()
  local spines = {}
  for s = 1, 4 do spines[s] = b:switch("spine" .. s) end
  for l = 1, 6 do
    local leaf = b:switch("leaf" .. l)
    for n = 1, 4 do b:link(b:node(("n%d.%d"):format(l, n)), leaf) end
    for s = 1, 4 do
      if l ~= s + 2 then b:link(leaf, spines[s]) end
    end
  end
  local m, transfers = b:build { profile = plain() }, {}
  for n = 1, 4 do transfers[n] = { m.nodes[n], m.nodes[9 - n], 1 * MB } end
  expect.equal(elapsed(transfers), 102)
  expect.equal(#m:route(m.nodes[1], m.nodes[5])[2].group, 4)
  expect.equal(shift(m, 12, 1 * MB), 202)
end)

test("cables and switches add their delays, to acknowledgements too", function()
  local m = machine.clos { nodes = 40, profile = plain(), cable_delay = "10us", routing_delay = "1us" }
  local a, z = m.nodes[1], m.nodes[40]
  expect.equal(elapsed { { a, z, 0 } }, 2 + 4 * 10 + 3)
  z.links[1]:set_delay(110 * us)
  expect.equal(z.links[1].delay, 110e-6)
  local channel, start = m:channel(a, z), sim.now_ps()
  z:spawn(function() channel:recv() end)
  channel:send ""
  expect.equal((sim.now_ps() - start) / 1e6, 2 * 145)
end)

test("a new rate, a cut and new routes act on a message under way", function()
  local m = machine.clos { nodes = 4, per_switch = 2, uplinks = 2, centres = 2, profile = plain(), routing = "deterministic" }
  local a, z = m.nodes[1], m.nodes[4]
  local uplink = m:route(a, z)[2].link
  sim.after(50 * us, function() uplink:set_rate(5 * GB) end)
  expect.near(elapsed { { a, z, 1 * MB } }, 152, { abs = 1e-5 })
  sim.after(100 * us, function() uplink:fail() end)
  expect.error(function() elapsed { { a, z, 1 * MB } } end, "messages waiting for .*, which is cut: 1")
  m:relabel()
  expect.near(elapsed {}, 52, { abs = 1e-5 })
  local count = m:counters()
  expect.equal({ count.injected, count.delivered, count.drops.link_failed, count.in_flight }, { 3, 2, 1, 0 })
end)

test("a machine that was relabelled as universal loads again", function()
  local m = machine.clos { nodes = 40, profile = plain() }
  assert(m:relabel { routing = "universal" })
  m:save "net.dot"
  local loaded = machine.load "net.dot"
  expect.equal(#loaded:route(loaded.nodes[1], loaded.nodes[2]), 4)
  expect.equal(elapsed { { loaded.nodes[1], loaded.nodes[2], 1 * MB } }, 102)
end)

test("parallel cables are as good as one of their whole rate, for any number of messages", function()
  for _, rates in ipairs { { 20 }, { 10, 10 }, { 5, 5, 5, 5 }, { 12.5, 7.5 } } do
    for senders = 1, 5 do
      sim.reset()
      local b = machine.builder()
      local left, right, transfers = b:switch "left", b:switch "right", {}
      for i = 1, 2 * senders do b:link(b:node("n" .. i), i <= senders and left or right) end
      for _, rate in ipairs(rates) do b:link(left, right, { rate = rate * GB }) end
      local nodes = b:build { profile = plain() }.nodes
      for i = 1, senders do transfers[i] = { nodes[i], nodes[i + senders], 1 * MB } end
      expect.near(elapsed(transfers), 2 + math.max(100, 50 * senders), { rel = 0.05 })
    end
  end
end)

test("a node with more links than its partners uses them all, and does without one that is cut", function()
  local b = machine.builder()
  local switch, server = b:switch "switch", b:node "server"
  for i = 1, 3 do
    b:link(server, switch)
    b:link(b:node("client" .. i), switch)
  end
  local nodes, inward, outward = b:build { profile = plain() }.nodes, {}, {}
  for i = 1, 3 do inward[i], outward[i] = { nodes[i + 1], nodes[1], 3 * MB }, { nodes[1], nodes[i + 1], 3 * MB } end
  expect.near(elapsed(inward), 302, { abs = 1e-5 })
  expect.near(elapsed(outward), 302, { abs = 1e-5 })
  nodes[1].links[1]:fail()
  expect.equal(elapsed { inward[1], inward[2] }, 302)
end)

test("nodes that pass messages on use every network", function()
  local nodes = machine.grid { shape = { 3, 3 }, per_switch = 0, networks = 2, profile = plain() }.nodes
  expect.equal(elapsed { { nodes[1], nodes[9], 1 * MB } }, 52)
end)

test("the default window keeps long cables busy", function()
  local a, b = unpack(machine.switch { nodes = 2, profile = plain(), cable_delay = "500us" }.nodes)
  expect.near(elapsed { { a, b, 100 * KB, 300 } }, 2 + 1000 + 3000, { rel = 0.001 })
end)

test("every message arrives once and in order on a seeded network whose cables fail and change", function()
  for seed = 1, 25 do
    sim.reset { seed = seed }
    local random, b, switches = sim.random "network", machine.builder(), {}
    for i = 1, 4 do
      switches[i] = b:switch("s" .. i)
      for _ = 1, i > 1 and random:int(1, 3) or 0 do
        b:link(switches[i], switches[random:int(1, i - 1)], { rate = random:int(2, 12) * GB })
      end
    end
    for i = 1, 6 do
      local node = b:node("n" .. i)
      for _ = 1, random:int(1, 3) do b:link(node, switches[random:int(1, 4)]) end
    end
    local m = b:build { profile = plain(), link_rate = 10 * GB }
    for _ = 1, 10 do
      local link, at = m.links[random:int(1, #m.links)], random:int(0, 200) * us
      sim.after(at, function() link:fail() end)
      sim.after(at + 20 * us, function()
        link:restore()
        link:set_rate(random:int(2, 10) * GB)
      end)
    end
    m:spmd(function(node)
      for n = 1, 8 do node:send(m.nodes[node.id % 6 + 1], blob(random:int(0, 70) * KB, n)) end
      for n = 1, 8 do expect.equal(node:recv().value, n) end
    end)
    local count = m:counters()
    expect.equal({ count.injected, count.in_flight }, { count.delivered + count.dropped, 0 })
  end
end)
