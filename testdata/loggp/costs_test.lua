-- machine.loggp's options.

local function one_way(options, size)
  sim.reset()
  options.nodes = 2
  local a, b = unpack(machine.loggp(options).nodes)
  a:spawn(function() a:send(b, blob(size)) end)
  b:recv()
  return sim.now_ps() / 1e6
end

test("each segment has its own costs", function()
  local segments = { { latency = "2us", bandwidth = "1GB/s" }, { from = 1000, latency = "9us", bandwidth = "2GB/s" } }
  expect.equal({ one_way({ segments = segments }, 999), one_way({ segments = segments }, 1000) }, { 2.999, 9.5 })
end)

test("an option overrides a profile", function()
  expect.equal(one_way({ profile = "myrinet" }, 0), 14.4)
  expect.equal(one_way({ profile = "myrinet", overhead = 0, recv_overhead = 1 * us, bandwidth = 1 * MB }, 10), 19.4)
end)

test("a profile can be a file", function()
  local file = assert(io.open("mine.json", "w"))
  file:write('{"format": "weft-loggp-profile", "version": 1, "segments": [{"latency_us": 3, "bandwidth_mb_per_s": 100}]}')
  file:close()
  expect.equal(one_way({ profile = "mine.json" }, 100), 4)
end)

test("jitter reorders senders, and never one sender's messages", function()
  local m = machine.loggp { nodes = 3, latency = 1 * us, bandwidth = 1 * GB, jitter = 100 * us }
  local order, last = {}, {}
  for serial = 1, 40 do m.nodes[2 + serial % 2]:send(m.nodes[1], tostring(serial)) end
  for i = 1, 40 do
    local message, from = m.nodes[1]:recv()
    order[i] = tonumber(message)
    assert(order[i] > (last[from] or 0))
    last[from] = order[i]
  end
  local sorted = { unpack(order) }
  table.sort(sorted)
  assert(table.concat(order, " ") ~= table.concat(sorted, " "))
end)

test("the default window keeps a long, fast wire busy", function()
  local m = machine.loggp { nodes = 2, latency = 100 * us, bandwidth = 1 * GB }
  m:spmd(function(node)
    for _ = 1, 500 do
      if node.id == 1 then node:send(m.nodes[2], blob(10 * KB)) else node:recv() end
    end
  end)
  expect.equal(sim.now_ps(), 5100e6)
end)

test("a slow link slows only its own node's messages", function()
  local a, b, c = unpack(machine.loggp({ nodes = 3, latency = 10 * us, bandwidth = 100 * MB }).nodes)
  c.links[1]:set_rate(10 * MB)
  a:send(b, blob(1000))
  b:recv()
  a:send(c, blob(1000))
  c:recv()
  expect.equal(sim.now_ps(), 20e6 + 110e6)
end)

test("heavy noise delays short messages, and holds long ones until it ends", function()
  local m = machine.loggp { nodes = 2, latency = 10 * us, bandwidth = 100 * MB }
  local a, b = unpack(m.nodes)
  a.links[1]:noise(1e-3)
  for _ = 1, 50 do a:send(b, "short") end
  a:send(b, blob(8 * KB))
  for _ = 1, 50 do expect.equal((b:recv()), "short") end
  assert(m:counters().drops.bit_error > 0)
  expect.error(function() b:recv() end, "waiting for node1%-network, which has a bit error rate")
  a.links[1]:noise(0)
  expect.equal(#b:recv(), 8 * KB)
end)

test("mistakes are refused", function()
  expect.error(function() machine.loggp { nodes = 2, latency = 1 * us } end, "latency and bandwidth")
  expect.error(function() machine.loggp { nodes = 2, profile = "myrnet" } end, "myrinet, sgi, sp2, meiko")
  expect.error(function() machine.loggp { nodes = 2, segments = { { from = 8, bandwidth = 1 * MB } } } end, "from 0")
  expect.error(function() machine.loggp { nodes = 2, latency = 1 * us, bandwidth = 0 } end, "positive")
end)
