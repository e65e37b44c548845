-- Looking inside processes.

local function lines(process)
  local found = {}
  for i, call in ipairs(process:stack()) do found[i] = call.line end
  return found
end

test("the stack and the variables go through pcall and coroutines", function()
  local inbox, shared = sim.chan(), "up"
  local function wait(depth)
    local event = "inner"
    local got = inbox:recv()
    return got, event, depth, shared
  end
  local p = sim.spawn(function()
    local event, outer = "outer", 1
    pcall(function()
      coroutine.wrap(function() wait(3) end)()
    end)
    return event, outer
  end)
  sim.sleep(1 * us)
  expect.equal(lines(p), { 13, 19, 19, 18 })
  expect.equal(p:stack()[1].name, "wait")
  expect.equal(p:locals(1), { depth = 3, event = "inner", inbox = inbox, shared = "up" })
  expect.equal(p:locals(4), { event = "outer", outer = 1, wait = wait })
  expect.equal({ p:locals().event, p:locals().outer }, { "inner", 1 })
  expect.error(function() p:locals(5) end, "its stack ends at level 4")
  p:kill()
  expect.equal({ p:stack(), p:locals() }, { {}, {} })
end)

test("an inner variable that is nil hides an outer one", function()
  local function inner(x)
    sim.sleep(1)
    return x
  end
  local p = sim.spawn(function(x)
    inner(nil)
    return x
  end, 5)
  sim.sleep(1 * us)
  expect.equal({ p:locals().x, p:locals(2).x, p:eval("x"), p:eval("x", 2) }, { nil, 5, nil, 5 })
  p:kill()
end)

test("eval changes the variable itself, and a closure that it makes outlives the block", function()
  local p = sim.spawn(function()
    local sum = 0
    for i = 1, 3 do
      local step = i
      sim.sleep(1)
      sum = sum + step
    end
    return sum
  end)
  sim.sleep(1.5)
  p:eval("step = 100 * step")
  local peek = p:eval("function() return step, sum end")
  expect.error(function() p:eval("step +") end, "eval:1:")
  expect.error(function() p:eval("step.x") end, "attempt to index upvalue 'step'")
  expect.equal(p:join(), 204)
  expect.equal({ peek() }, { 200, 204 })
  expect.error(function() p:eval("1") end, "has ended")
end)

test("a process that waits in a tail call sees what others have assigned", function()
  local p = sim.spawn(function()
    local count = 0
    sim.spawn(function() count = count + 1 end)
    return sim.sleep(1)
  end)
  sim.sleep(1 * us)
  expect.equal(p:locals().count, 1)
  p:kill()
end)

test("a failed process is found by its name, with the variables that it failed with", function()
  local m = machine.direct {}
  local function check(fragment) return fragment.size + 1 end
  m.nodes[2]:spawn("builder", function()
    local event = 17
    check { event = event }
  end)
  expect.error(sim.run, "process builder on node2 failed")
  local p = sim.process("builder on node2")
  expect.equal({ p.state, lines(p), p:locals().fragment }, { "failed", { 81, 84 }, { event = 17 } })
  assert(sim.process("builder") == p)
  sim.reset()
  expect.error(function() sim.process("builder") end, 'no process "builder"')
end)

test("namesakes are told apart by node or by number", function()
  local m = machine.direct {}
  local first, second = m.nodes[1]:spawn("worker", sim.sleep, 1), m.nodes[2]:spawn("worker", sim.sleep, 1)
  expect.error(function() sim.process("worker") end, '2 processes are called "worker".*"worker on node1" or "worker on node2"')
  expect.error(function() sim.process("wroker") end, 'did you mean "worker"')
  assert(sim.process("worker on node1") == first and sim.process("worker", 2) == second)
  expect.error(function() first:locals(1) end, "has not begun")
  sim.run()
end)

test("a process can look at the main script", function()
  local phase = "running"
  local p = sim.spawn(function() return sim.process("main"):locals(1).phase, sim.process("main"):stack()[1].line end)
  sim.run()
  expect.equal({ p:join() }, { phase, 107 })
end)

test("a library's daemon has no Lua calls, except in a handler", function()
  local m = machine.loggp { nodes = 2, profile = "myrinet" }
  local a, b = rti.init(m.nodes[1]), rti.init(m.nodes[2])
  local handler = a.fm:register("slow", function() end)
  b.fm:register("slow", function()
    local stage = "handling"
    sim.sleep(1)
    return stage
  end)
  local server = b:serve()
  sim.sleep(1 * us)
  expect.equal({ server:stack(), server:locals() }, { {}, {} })
  a.fm:send(b.node, handler, "abcd")
  sim.sleep(1 * ms)
  expect.equal(server:locals(), { stage = "handling" })
end)
