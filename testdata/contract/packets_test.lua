-- InfiniBand and Ethernet, packet by packet and as a fluid.

-- Every other node sends to the last one. Returns a record for each flow, and the latest finish.
local function incast(m, bytes)
  local flows, last = {}, 0
  for i = 1, #m.nodes - 1 do flows[i] = { from = m.nodes[i], to = m.nodes[#m.nodes], bytes = bytes } end
  local done = traffic.flows { machine = m, flows = flows }
  for _, flow in ipairs(done) do last = math.max(last, flow.finish) end
  return done, last
end

-- The time that every node takes to send a megabyte to the node `by` places on.
local function shift(m, nodes, by)
  local flows, start = {}, sim.now()
  for i, node in ipairs(nodes) do flows[i] = { from = node, to = nodes[(i - 1 + by) % #nodes + 1], bytes = 1 * MB } end
  traffic.flows { machine = m, flows = flows }
  return sim.now() - start
end

test("headers leave RoCE 98 of its 100 Gbit/s", function()
  local done = incast(machine.switch { nodes = 2, profile = "roce", link_rate = "100Gbit/s", mtu = 4096 }, "64MiB")
  expect.near(done[1].rate / Gbit, 98.04, { rel = 0.005 })
end)

test("InfiniBand loses nothing under incast, and keeps the last link full", function()
  local m = machine.switch { nodes = 9, profile = "infiniband", link_rate = "200Gbit/s" }
  local _, last = incast(m, 1 * MB)
  expect.near(last, 324 * us, { rel = 0.03 })
  expect.equal(m:counters().dropped, 0)
end)

test("PFC pauses where it would otherwise drop", function()
  local function counters(pfc)
    sim.reset()
    local m = machine.switch { nodes = 9, profile = "roce", pfc = pfc, congestion = "none", shared_buffer = "2MB" }
    incast(m, 2 * MB)
    return m:counters()
  end
  local lossless, lossy = counters(true), counters(false)
  assert(lossless.pauses > 0 and lossless.dropped == 0)
  assert(lossy.pauses == 0 and lossy.drops.buffer_full > 0 and lossy.retransmissions > 0)
end)

test("TCP delivers every byte through a buffer that overflows", function()
  local m = machine.switch { nodes = 17, profile = "tcp", link_rate = "10Gbit/s", port_buffer = "32KB", window = "1MB" }
  local sink = m.nodes[17]
  local function payload(node) return ("%04d"):format(node.id):rep(16000) end
  m:spmd(function(node)
    if node ~= sink then return node:send(sink, payload(node)) end
    for _ = 1, 16 do
      local message, from = node:recv()
      assert(message == payload(from))
    end
  end)
  local count = m:counters()
  assert(count.drops.buffer_full > 0)
  expect.equal(count.injected, count.delivered + count.dropped + count.in_flight)
end)

test("DCTCP keeps the queue near its threshold, and Reno fills the buffer", function()
  local function mean_queue(congestion)
    sim.reset()
    local m = machine.switch { nodes = 3, profile = "tcp", link_rate = "1Gbit/s", mtu = 1500, port_buffer = "700KB",
      congestion = congestion, ecn = "30KB" } -- one size marks from there on; or {min=, max=, probability=}
    local sink, total, samples = m.nodes[3], 0, 0
    sim.spawn({ daemon = true }, function()
      while true do
        sim.sleep(1 * ms)
        total, samples = total + sink.links[1]:queue(m.switches[1]), samples + 1 -- bytes waiting to leave that device
      end
    end)
    -- A flow with no bytes lasts for the duration, and its rate is measured after the warm-up.
    local done = traffic.flows { machine = m, warmup = 200 * ms, duration = 800 * ms,
      flows = { { from = m.nodes[1], to = sink }, { from = m.nodes[2], to = sink } } }
    assert((done[1].rate + done[2].rate) / Gbit > 0.9)
    return total / samples
  end
  assert(mean_queue "dctcp" < 50 * KB and mean_queue "reno" > 300 * KB)
end)

for _, detail in ipairs { "packets", "fluid" } do
  test("a shift on a whole fat tree shares no link: " .. detail, function()
    local m = machine.clos { nodes = 64, per_switch = 8, uplinks = 8, ports = 16, profile = "infiniband",
      link_rate = "100Gbit/s", routing = "deterministic", detail = detail }
    for _, by in ipairs { 1, 8, 13, 32, 63 } do expect.near(shift(m, m.nodes, by), 83 * us, { rel = 0.04 }) end
  end)

  test("one fast uplink is as good as four slow ones: " .. detail, function()
    for _, rates in ipairs { { 400 }, { 100, 100, 100, 100 } } do
      sim.reset()
      local b = machine.builder()
      local left, right = b:switch "left", b:switch "right"
      for i = 1, 8 do b:link(b:node("n" .. i), i <= 4 and left or right) end
      for _, rate in ipairs(rates) do b:link(left, right, { rate = rate * Gbit }) end
      local m = b:build { profile = "infiniband", link_rate = "100Gbit/s", detail = detail }
      expect.near(shift(m, m.nodes, 4), 83 * us, { rel = 0.04 })
    end
  end)
end
