-- Virtual channels: links, priorities, alt, timeouts and forwarding.

local function pair(options)
  local m = machine.direct(options)
  return m, m.nodes[1], m.nodes[2]
end

test("a channel leaves by the link that it is given", function()
  local m, a, b = pair { links = 2 }
  a.links[1]:fail()
  local dead, alive = m:channel(a, b, { link = 1 }), m:channel(a, b, { link = 2 })
  b:spawn(function() expect.equal(alive:recv(), "hello") end)
  expect.equal({ dead:send("hello", { timeout = 1 * ms }) }, { nil, "timeout" })
  expect.equal(alive:send("hello"), true)
  expect.error(function() m:channel(a, b, { link = 3 }) end, "no link 3")
  sim.run()
end)

test("the VCP sends high-priority packets first", function()
  local function urgent_time(priority)
    sim.reset()
    local m, a, b = pair()
    for _ = 1, 10 do
      local bulk = m:channel(a, b)
      a:spawn({ daemon = true }, function() bulk:send(blob(1 * MB)) end)
      b:spawn({ daemon = true }, function() bulk:recv() end)
    end
    sim.sleep(100 * us)
    local ch = m:channel(a, b)
    a:spawn({ priority = priority }, function() ch:send(blob(3200)) end)
    b:spawn({ priority = priority }, function() ch:recv() end):join()
    return sim.now() - 100 * us
  end
  expect.near(urgent_time("low"), 100 * 11 * 4.57 * us, { rel = 0.02 }) -- one packet in eleven
  expect.near(urgent_time("high"), 100 * 4.57 * us, { rel = 0.02 }) -- on a cable each is acknowledged in time for the next turn
end)

test("alt takes the virtual channel whose message came first", function()
  local m = machine.switch { nodes = 3 }
  local sink, inputs = m.nodes[3], {}
  for i = 1, 2 do
    inputs[i] = m:channel(m.nodes[i], sink)
    m.nodes[i]:spawn(function()
      sim.sleep((3 - i) * 10 * us)
      inputs[i]:send(string.rep(i, 100))
    end)
  end
  sink:spawn(function()
    expect.equal({ sim.alt(inputs) }, { 2, string.rep("2", 100) })
    expect.equal({ sim.alt(inputs) }, { 1, string.rep("1", 100) })
  end)
  sim.run()
end)

test("an alt goes on waiting when the message that it chose is withdrawn or lost", function()
  local m, a, b = pair { links = 3 }
  local withdrawn, lost, last = m:channel(a, b), m:channel(a, b), m:channel(a, b)
  a:spawn(function()
    expect.equal({ withdrawn:send(blob(1 * MB), { timeout = 100 * us }) }, { nil, "timeout" })
    sim.after(50 * us, function() a.links[2]:fail() end)
    sim.spawn({ daemon = true }, function() lost:send(blob(1 * MB)) end)
    sim.sleep(100 * us)
    last:send("whole")
  end)
  expect.equal({ b:spawn(function() return sim.alt { withdrawn, lost, last } end):join() }, { 3, "whole" })
end)

test("a receiver that times out half way gets the whole message later", function()
  local m, a, b = pair()
  local ch, text = m:channel(a, b), string.rep("0123456789", 100)
  a:spawn(function() ch:send(text) end)
  expect.equal({ ch:recv { timeout = 50 * us } }, { nil, "timeout" })
  sim.sleep(1 * ms)
  expect.equal(ch:recv(), text)
  expect.equal(sim.run(), "done")
end)

test("after a lost packet, a timeout frees the channel for the next message", function()
  local m, a, b = pair()
  local ch = m:channel(a, b)
  local reader = b:spawn(function() return ch:recv() end)
  sim.after(50 * us, function() a.links[1]:fail() end)
  sim.after(90 * us, function() a.links[1]:restore() end)
  expect.equal({ ch:send(string.rep("a", 1000), { timeout = 1 * ms }) }, { nil, "timeout" })
  ch:send("second")
  expect.equal(reader:join(), "second")
end)

test("two nodes that both send first are a deadlock with its cycle", function()
  local m, a, b = pair()
  local there, back = m:channel(a, b), m:channel(b, a)
  a:spawn("left", function() there:send("x"); back:recv() end)
  b:spawn("right", function() back:send("x"); there:recv() end)
  expect.error(sim.run, "wait cycle: left %-> right %-> left")
end)

test("forwarding takes the processor of the node between, and stops when that stalls", function()
  local m = machine.grid { shape = { 3 }, per_switch = 0 }
  local a, between, b = unpack(m.nodes)
  local ch, text = m:channel(a, b), string.rep("transputer", 100)
  a:spawn(function() ch:send(text); ch:send(text) end)
  local worker = between:spawn(function() between:compute(1 * ms) end)
  expect.equal(ch:recv(), text)
  worker:join()
  -- 32 packets and their acknowledges, each an interrupt, an input, an output and a return.
  expect.near(sim.now(), 1 * ms + 64 * (1.9 + 0.93 + 0.93 + 1.9) * us, { rel = 0.02 })
  between:stall()
  expect.equal({ ch:recv { timeout = 5 * ms } }, { nil, "timeout" })
  between:restore()
  expect.equal(ch:recv(), text)
end)

test("the D02's bugs are off unless asked for, and the E03 has none", function()
  local m, a, b = pair { revision = "D02", links = 2, memory = "cached" }
  local text = string.rep("z", 3200)
  for _ = 1, 2 do
    local ch = m:channel(a, b)
    a:spawn(function() ch:send(text) end)
    b:spawn(function() expect.equal(ch:recv(), text) end)
  end
  sim.run()
  expect.equal(b.corruptions, 0)
  expect.error(function() pair { double_scheduling = true } end, "D02")
end)

test("double scheduling strikes only when the acknowledge overtakes the last packet", function()
  local function strikes(build, size)
    sim.reset()
    local m = build { revision = "D02", double_scheduling = true }
    local ch = m:channel(m.nodes[1], m.nodes[2])
    m.nodes[1]:spawn(function() ch:send(blob(size)) end)
    m.nodes[2]:spawn(function() ch:recv() end)
    local ok, report = pcall(sim.run)
    return not ok and tostring(report):find("double scheduling") ~= nil
  end
  expect.equal({ strikes(machine.direct, 64), strikes(machine.direct, 65), strikes(machine.gpmimd, 64) }, { true, false, false })
end)

test("cache corruption needs two links and the cache", function()
  local function damaged(second_link, memory)
    sim.reset()
    local m, a, b = pair { revision = "D02", cache_corruption = true, links = 2, memory = memory }
    local text, count = string.rep("z", 23041), 0
    for _, link in ipairs { 1, second_link } do
      local ch = m:channel(a, b, { link = link })
      a:spawn(function() ch:send(text) end)
      b:spawn(function() if ch:recv() ~= text then count = count + 1 end end)
    end
    sim.run()
    return count
  end
  expect.equal({ damaged(2), damaged(1), damaged(2, "uncached"), damaged(2, "internal") }, { 2, 0, 0, 0 })
end)
