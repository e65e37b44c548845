-- What the transports do on a whole network.

local function long_flows(m, warmup, duration, stagger)
  return require("lib.testbeds").long_flows(m, { warmup = warmup, duration = duration, stagger = stagger })
end

test("a TCP flow at line rate does not lock a later one out of a full queue", function()
  for _, congestion in ipairs { "reno", "cubic" } do
    sim.reset()
    local m = machine.switch { nodes = 3, profile = "tcp", link_rate = "1Gbit/s", port_buffer = "150KB", congestion = congestion }
    local rate, fairness = long_flows(m, 300 * ms, 700 * ms, 10 * ms)
    assert(rate > 0.93 * Gbit and fairness > 0.9, congestion .. " has a fairness of " .. fairness)
  end
end)

for _, profile in ipairs { "roce", "tcp" } do
  test("the delay-based control holds its target and shares fairly on " .. profile, function()
    local function wait(target)
      sim.reset()
      local control = require("lib.delay_control") { target = target }
      local m = machine.switch { nodes = 5, profile = profile, link_rate = "10Gbit/s", congestion = control }
      local rate, fairness, queue = long_flows(m, 20 * ms, 10 * ms, 1 * ms)
      assert(rate > 9.3 * Gbit and fairness > 0.95 and m:counters().pauses + m:counters().dropped == 0)
      return queue.mean / (10 * Gbit)
    end
    for _, target in ipairs { 30 * us, 120 * us } do expect.near(wait(target), target, { rel = 0.35 }) end
  end)
end

test("a pause storm stops a flow that shares only an uplink, until it ends", function()
  local testbeds = require "lib.testbeds"
  local m = testbeds.four_racks({ 1, 1, 2, 2 }, testbeds.options("zhu", { congestion = "none" }))
  local flows = { { from = m.nodes[2], to = m.nodes[4] } }
  for i = 2, 9 do flows[i] = { from = m.nodes[1], to = m.nodes[3] } end -- enough to use both uplinks
  local function bystander() return traffic.flows { machine = m, flows = flows, warmup = 8 * ms, duration = 1 * ms }[1].rate end
  m.nodes[3].links[1]:storm(m.nodes[3])
  expect.equal(bystander(), 0)
  m.nodes[3].links[1]:restore()
  assert(bystander() > 10 * Gbit)
end)
