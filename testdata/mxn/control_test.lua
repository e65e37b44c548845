-- The control port's semantics: who waits for whom, and which iterations meet.

-- Two cohorts of two ranks, in which each rank has one peer. Node 5 is free for a third party.
local function couple(options)
  local m = machine.loggp { nodes = 5, latency = 10 * us, bandwidth = 100 * MB }
  local port, n, layout = mxn.new(m), m.nodes, mxn.layout { shape = { 2 }, grid = { 2 } }
  local a = port:register { name = "a", layout = layout, nodes = { n[1], n[2] }, synch = options and options.synch }
  local b = port:register { name = "b", layout = layout, nodes = { n[3], n[4] } }
  return port, a, b, n
end

local function spmd(data, body)
  for rank, node in ipairs(data.nodes) do node:spawn(body, data:part(rank), rank) end
end

-- Runs both cohorts, and returns for each transfer the source's iteration and the destination's.
local function meetings(a, b, a_steps, b_steps, before)
  local met = { {}, {} }
  spmd(a, function(part, rank)
    for step = 1, a_steps do
      sim.sleep(rank * 30 * us)
      if before then before(part, step) end
      part[1] = step
      assert(part:ready { time = step * 0.1 })
    end
  end)
  spmd(b, function(part, rank)
    for step = 1, b_steps do
      if part:ready { time = step * 0.25 } > 0 then table.insert(met[rank], part[1] .. ":" .. step) end
    end
  end)
  sim.run()
  expect.equal(met[2], met[1])
  return table.concat(met[1], " ")
end

test("a pair transfers as soon as both are ready", function()
  local port, a, b = couple()
  local transfer, left = port:connect { from = a, to = b }:request(), {}
  spmd(a, function(part, rank)
    sim.sleep((rank - 1) * sec)
    part:ready()
  end)
  spmd(b, function(part, rank)
    expect.equal(part:ready(), 1)
    left[rank] = sim.now()
  end)
  expect.equal({ transfer:wait { timeout = 0.5 } }, { nil, "timeout" })
  expect.equal(transfer:wait(), true)
  sim.run()
  assert(left[1] < 100 * us and left[2] > 1 * sec)
end)

test("four iterations meet five", function()
  local port, a, b = couple()
  port:connect { from = a, to = b, from_every = 4, to_every = 5 }:request()
  expect.equal(meetings(a, b, 12, 15), "1:1 5:6 9:11")
end)

test("frequencies count the object's own time", function()
  local port, a, b = couple()
  port:connect { from = a, to = b, from_every = 0.3, to_every = 0.5, from_count = "time", to_count = "time" }:request()
  expect.equal(meetings(a, b, 10, 7), "1:1 4:3 7:5 10:7")
  expect.error(function() a:part(1):ready { time = 0 } end, "cannot go back")
end)

test("a new request resets the offset", function()
  local port, a, b = couple()
  local connection = port:connect { from = a, to = b, from_every = 4, to_every = 1 }
  connection:request()
  expect.equal(meetings(a, b, 11, 4, function(part, step)
    if step == 7 then connection:request { by = part } end
  end), "1:1 5:2 7:3 11:4")
end)

test("frequencies change in mid-run", function()
  local port, a, b = couple { synch = true }
  local connection = port:connect { from = a, to = b, from_every = 4, to_every = 1 }
  connection:request()
  expect.equal(meetings(a, b, 9, 4, function(part, step)
    if step == 6 then connection:change_frequencies { from_every = 2, to_every = 1, by = part } end
  end), "1:1 5:2 7:3 9:4")
  expect.error(function() connection:modify { to_every = 0 } end, "periodic")
end)

test("ready serves every pending transfer, on every connection", function()
  local port, a, b = couple()
  local there, back = port:connect { from = a, to = b }, port:connect { from = b, to = a }
  there:request()
  back:request()
  for data, value in pairs { [a] = 1, [b] = 2 } do
    spmd(data, function(part)
      part[1] = value
      expect.equal(part:ready(), 2)
      expect.equal(part[1], 3 - value)
      expect.equal(part:ready(), 0)
    end)
  end
  sim.run()
  expect.equal({ there:counters().transfers, back:counters().transfers }, { 1, 1 })
end)

for _, style in ipairs { "push", "pull" } do
  test("a collective " .. style .. " gives every rank the same handles", function()
    local port, a, b = couple()
    local active, passive, handles = style == "push" and a or b, style == "push" and b or a, {}
    for rank = 1, 2 do a:part(rank)[1] = 10 * rank end
    spmd(active, function(part, rank)
      local connection = port:connect { from = port:find "a", to = port:find "b", by = part }
      assert(sim.now() >= 20 * us, "connecting takes a round trip")
      handles[rank] = { connection, connection:request { by = part } }
      part:ready()
      connection:release { by = part }
    end)
    spmd(passive, function(part) expect.equal(part:ready { transfers = 1 }, 1) end)
    sim.run()
    expect.equal(handles[1], handles[2])
    expect.equal({ b:part(1)[1], b:part(2)[1], handles[1][1]:counters().transfers }, { 10, 20, 1 })
    expect.error(function() handles[1][1]:request() end, "released")
  end)
end

test("collective calls that differ, or that do not say so, are errors", function()
  local port, a, b = couple()
  port:connect { from = a, to = b, by = a:part(1) }
  expect.error(function() port:connect { from = b, to = a, by = a:part(2) } end, "collective calls differ: rank 2")
  spmd(b, function() port:connect { from = b, to = a } end)
  expect.error(sim.run, "if every rank connects")
end)

test("a third party's request reaches an open window by message", function()
  local port, a, b, n = couple()
  local connection, took = port:connect { from = a, to = b }, nil
  for _, data in ipairs { a, b } do
    spmd(data, function(part, rank)
      part:ready_begin()
      data.nodes[rank]:compute(1 * ms)
      expect.equal(part:ready_end(), 1)
    end)
  end
  n[5]:spawn(function()
    connection:request():wait()
    took = sim.now()
  end)
  sim.run()
  -- To the chair, to the ranks, the destination's word, the elements, back to the chair, and back to the caller.
  expect.near(took, 60 * us, { rel = 0.1 })
  expect.near(sim.now(), 1 * ms, { rel = 0.01 })
end)

local function lead(registered, from_synch)
  sim.reset()
  local port, a, b = couple { synch = registered }
  local connection, most = port:connect { from = a, to = b, from_synch = from_synch }, 0
  spmd(a, function(part, rank)
    for _ = 1, 10 do
      sim.sleep((rank - 1) * ms)
      part:ready()
      most = math.max(most, part.iteration - a:part(2).iteration)
    end
  end)
  sim.run()
  return { most, connection:counters().control }
end

test("Synch keeps ranks within an iteration, by messages, and overrides the object's default", function()
  expect.equal(lead(false, "default"), { 10, 0 })
  expect.equal(lead(true, "nosynch"), { 10, 0 })
  for _, step in ipairs { lead(true, "default"), lead(false, "synch") } do
    expect.equal(step[1], 1)
    assert(step[2] >= 19, "each iteration costs a message up and a message down")
  end
end)

test("release frees whoever is blocked, and counts what was on its way", function()
  local port, a, b = couple()
  local connection = port:connect { from = a, to = b }
  local transfer, outcomes = connection:request(), {}
  spmd(a, function(part, rank) outcomes[rank] = select(2, part:ready()) end)
  b:part(1):ready_begin()
  sim.sleep(15 * us)
  connection:release()
  expect.equal({ b:part(1):ready_end() }, { nil, "released" })
  expect.equal({ transfer:test() }, { nil, "released" })
  sim.sleep(1 * ms)
  expect.equal(outcomes, { "released", "released" })
  expect.equal(connection:counters().discarded, 1)
end)

test("a ready that timed out goes on with the same iteration", function()
  local port, a, b = couple()
  port:connect { from = a, to = b }:request()
  a:part(1)[1] = 7
  expect.equal({ b:part(1):ready { timeout = 1 * ms } }, { nil, "timeout" })
  a:part(1):ready_begin()
  expect.equal({ b:part(1):ready(), b:part(1).iteration, b:part(1)[1] }, { 1, 1, 7 })
end)

test("a stall names the connection, the ranks and their iterations", function()
  local port, a, b = couple()
  port:connect { from = a, to = b, from_every = 4, to_every = 5, name = "flux" }:request()
  local report = expect.error(function() meetings(a, b, 10, 10) end, 'transfer 3 of connection "flux"')
  for _, line in ipairs {
    'source rank 2 of "a", at iteration 9: in transfer 3, waiting for rank 2 of "b"',
    'destination ranks 1..2 of "b", at iteration 10: its process has ended; transfer 3 is due at iteration 11',
  } do
    assert(report:find(line, 1, true), report)
  end
end)

test("packing takes processor time at the port's copy rate", function()
  local m = machine.loggp { nodes = 1, latency = 10 * us, bandwidth = 100 * MB }
  local port, layout = mxn.new(m, { copy_rate = "8MB/s" }), mxn.layout { shape = { 1000 } }
  local a = port:register { name = "a", layout = layout, nodes = m.nodes }
  local b = port:register { name = "b", layout = layout, nodes = m.nodes }
  port:connect { from = a, to = b }:request()
  a:part(1):ready_begin()
  b:part(1):ready()
  expect.near(sim.now(), 2 * ms, { rel = 1e-9 })
end)
