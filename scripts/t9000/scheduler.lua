-- Context switches, interrupts and communication inside one node (thesis Tables 3.1 and 3.5)
local p = params {
  processor = { default = "t9000", choices = { "t9000", "powerpc603", "powerpc604" }, help = "the node's processor" },
  clock = { default = "20MHz", help = "the T9000's clock" },
}
local rounds = 200

local function new_node()
  sim.reset { seed = sim.seed() }
  return machine.direct { processor = p.processor, clock = p.clock }.nodes[1]
end

local function timeslice(processes)
  local node = new_node()
  for _ = 1, processes do
    node:spawn(function() for _ = 1, rounds do node:reschedule() end end)
  end
  sim.run()
  return sim.now() / (rounds * processes)
end

-- A timer wakes a high-priority process while a low one computes. Returns the times there and back.
local function interrupt()
  local node, work = new_node(), 2 * ms
  local worker = node:spawn(function()
    local began = sim.now()
    node:compute(work)
    return sim.now() - began - work
  end)
  local response = node:spawn({ priority = "high" }, function()
    node:timer_wait(1000)
    return sim.now() - 1000 * us
  end):join()
  return response, worker:join() - response
end

local function communication(sender, receiver)
  local node = new_node()
  local channel = node.machine:channel(node, node)
  node:spawn({ priority = sender }, function() for _ = 1, rounds do channel:send("word") end end)
  node:spawn({ priority = receiver }, function() for _ = 1, rounds do channel:recv() end end)
  sim.run()
  return sim.now() / rounds
end

local function report(operation, time) result { operation = operation, time_us = time / us } end
local response, back = interrupt()
report("reschedule alone", timeslice(1))
report("timeslice", timeslice(2))
report("interrupt", response)
report("return from interrupt", back)
for _, pair in ipairs { { "high", "high" }, { "high", "low" }, { "low", "high" }, { "low", "low" } } do
  report(pair[1] .. " to " .. pair[2], communication(pair[1], pair[2]))
end
