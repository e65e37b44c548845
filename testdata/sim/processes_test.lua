test("kill cannot be caught, and gives back resources", function()
  local bus, survived = sim.resource("bus"), false
  local holder = sim.spawn(function()
    bus:acquire()
    pcall(sim.sleep, 1)
    survived = true
  end)
  sim.sleep(1 * us)
  holder:kill()
  expect.equal({ holder.state, survived, bus.available }, { "killed", false, 1 })
  expect.equal({ holder:join() }, { nil, "killed" })
end)

test("a killed process leaves its closures working", function()
  local read
  local owner = sim.spawn(function()
    local secret = 42
    read = function() return secret end
    sim.sleep(1)
  end)
  sim.sleep(1 * us)
  owner:kill()
  expect.equal(read(), 42)
end)

test("killing a par kills its branches", function()
  local ran = false
  local parent = sim.spawn(sim.par, function() sim.sleep(2 * us); ran = true end)
  sim.sleep(1 * us)
  parent:kill()
  expect.equal({ sim.run(), ran, sim.processes() }, { "done", false, {} })
end)

test("a process can kill itself, or one that has not started", function()
  local log = {}
  sim.spawn(function() log[1] = "before"; sim.self():kill(); log[2] = "after" end)
  sim.spawn(function() log[3] = "never" end):kill()
  sim.run()
  expect.equal(log, { "before" })
end)

test("join times out, and can be tried again", function()
  local slow = sim.spawn(function() sim.sleep(3 * us); return "a", "b" end)
  expect.equal({ slow:join { timeout = 1 * us } }, { nil, "timeout" })
  expect.equal({ slow:join() }, { "a", "b" })
end)

test("par returns its branches' results", function()
  expect.equal({ sim.par { function() sim.sleep(1); return 1 end, function() return 2 end } }, { 1, 2 })
end)

test("an error names the process, the time and the line", function()
  sim.spawn("worker", function() sim.sleep(3 * us); error("broken") end)
  expect.error(sim.run, "worker failed at 3 us: .*processes_test.lua:%d+: broken.*traceback")
end)

test("a stuck run leaves the clock at the last event", function()
  sim.spawn("reader", function() sim.sleep(2 * us); sim.chan("quiet"):recv() end)
  expect.error(sim.run, "deadlock at 2 us.*reader waits for a message on quiet, since 2 us, at .*processes_test.lua:%d+")
  expect.equal(sim.now(), 2e-6)
end)

test("a process that waits for its own node is a cycle only if it is alone there", function()
  for _, alone in ipairs { true, false } do
    sim.reset()
    local m = machine.loggp { nodes = 2, latency = 1 * us, bandwidth = 1 * GB }
    local node = m.nodes[1]
    local channel = m:channel(node, node)
    node:spawn("reader", function() channel:recv() end)
    if not alone then node:spawn("writer", function() channel:send(sim.chan():recv()) end) end
    local _, report = pcall(sim.run)
    expect.equal(report:find "wait cycle: reader %-> reader" ~= nil, alone)
  end
end)

test("the wait cycle comes before the bystanders", function()
  local left, right = sim.chan("left"), sim.chan("right")
  sim.spawn("bystander", function() sim.chan():recv() end)
  sim.spawn("a", function() left:send(1); right:recv() end)
  sim.spawn("b", function() right:send(1); left:recv() end)
  expect.error(sim.run, "wait cycle: a %-> b %-> a\n  a waits.*\n  b waits.*\n  bystander waits")
end)

test("blocking works in an iterator, a metamethod, a comparator and a coroutine", function()
  local function tick() sim.sleep(1 * us) end
  sim.spawn(function()
    for _ in function() tick() end do error("the iterator gives nothing") end
    local _ = setmetatable({}, { __index = tick }).field
    table.sort({ 2, 1 }, function(a, b) sim.sleep_until(3 * us); return a < b end)
    coroutine.wrap(tick)()
  end)
  sim.run()
  expect.equal(sim.now_ps(), 4e6)
end)

test("stop, step and run_until pause the world", function()
  local ticks = 0
  sim.spawn(function()
    for _ = 1, 10 do
      sim.sleep(1 * us)
      ticks = ticks + 1
      if ticks == 7 then sim.stop() end
    end
  end)
  expect.equal({ sim.step(3), ticks }, { "stopped", 2 })
  expect.equal({ sim.run_until(function() return ticks == 5 end), sim.now() }, { "stopped", 5e-6 })
  expect.equal({ sim.run(), ticks }, { "stopped", 7 })
  expect.equal({ sim.run(), ticks }, { "done", 10 })
end)

test("only the main script runs or resets the world", function()
  sim.spawn(sim.reset)
  expect.error(sim.run, "only the main script")
  sim.spawn(sim.sleep, 1)
  expect.error(function() sim.run_until(function() sim.sleep(1) end) end, "cannot block")
  sim.run()
end)

test("after acts later, and keeps no run alive", function()
  local fired = {}
  sim.after(1 * us, table.insert, fired, "early")
  sim.after(9 * us, table.insert, fired, "late")
  sim.spawn(sim.sleep, 5 * us)
  expect.equal({ sim.run(), fired, sim.now() }, { "done", { "early" }, 5e-6 })
end)

test("a handle from an older world is refused", function()
  local ch, message = sim.chan(1), blob(4)
  sim.reset()
  expect.error(function() ch:send(1) end, "stale")
  expect.error(function() sim.alt { ch } end, "stale")
  expect.equal(#message, 4)
end)

test("the kernel stays exact past Lua's whole numbers", function()
  sim.sleep(2 ^ 53 * ps)
  local before, log = sim.now_ps(), {}
  sim.spawn(function() sim.sleep(2 * ps); log[#log + 1] = 2 end)
  sim.spawn(function() sim.sleep(1 * ps); log[#log + 1] = 1 end)
  sim.run()
  expect.equal({ log, sim.now_ps() - before }, { { 1, 2 }, 2 })
end)

test("a delay that the clock cannot hold is refused", function()
  expect.error(function() sim.sleep(0.1 * ps) end, "resolution of 1 ps")
  expect.error(function() sim.sleep(0 / 0) end, "nan")
  expect.error(function() sim.sleep(1e9) end, "106 days")
  sim.sleep(100 * 86400)
  expect.error(function() sim.sleep(100 * 86400) end, "106 days")
end)
