-- spacewire.flows on cases whose answers are known by construction.

local flows = require "lib.flows"
local spacecraft = require "lib.spacecraft"

-- Each row is a source's id, a destination's id, bytes, and the period and deadline in microseconds.
local function check(m, rows, options)
  local list = {}
  for i, row in ipairs(rows) do
    list[i] = {
      flow = "f" .. i, source = m.nodes[row[1]], destination = m.nodes[row[2]],
      bytes = row[3], period = row[4] * us, deadline = row[5] * us,
    }
  end
  return unpack(spacewire.flows(m, list, options))
end

local function router(nodes, options)
  options = options or {}
  options.nodes, options.profile = nodes, "spacewire"
  return machine.switch(options)
end

test("a command waits for one packet from every other input, and the search finds that order", function()
  local command = check(router(5), { { 3, 1, 19, 1e4, 300 }, { 2, 1, 1999, 1e3, 1e3 }, { 4, 1, 1999, 1e3, 1e3 }, { 5, 1, 1999, 1e3, 1e3 } })
  local worst = 3 * 100.02 * us + 1.02 * us + 0.68 * us
  expect.near(command.bound, worst, { abs = 1 * ns })
  expect.near(command.observed, worst, { abs = 5 * ns })
  expect.equal({ command.verdict, #command.blocks, command.blocks[1].culprit, command.blocks[1].where },
    { "missed", 3, "f3", "switch1 port 1" })
  assert(flows.why(command):find("f%d blocked f1 for 100.0 us at switch1 port 1"))
end)

test("the verdict is unproven only between the worst run and the bound", function()
  local function verdict(deadline) return check(router(3), { { 1, 2, 1000, 1e4, deadline }, { 2, 1, 1, 1e4, 1e4 } }) end
  local found = verdict(1000)
  assert(found.observed < found.bound) -- the bound allows for FCTs all the way
  expect.equal(verdict(found.observed / us - 0.001).verdict, "missed")
  expect.equal(verdict(found.observed / us).verdict, "unproven")
  expect.equal(verdict(found.bound / us).verdict, "guaranteed")
end)

test("a packet is blamed on what held up the one in front of it", function()
  local command = check(router(4), { { 1, 2, 10, 1e4, 50 }, { 1, 3, 1000, 1e4, 1e4 }, { 4, 3, 4000, 1e4, 1e4 } })
  local why = flows.why(command)
  assert(why:find("f2 blocked f1 for 24%d.%d us at the queue of node1 port 0"), why)
  assert(why:find("f3 blocked f2 for 200.1 us at switch1 port 3"), why)
end)

test("an overloaded flow misses and has no bound, and round-robin still protects its rival", function()
  local bulk, command = check(router(3), { { 1, 3, 1000, 45, 2e4 }, { 2, 3, 10, 1e3, 100 } })
  expect.equal({ bulk.verdict, bulk.bound, command.verdict }, { "missed", nil, "guaranteed" })
  assert(bulk.no_bound:find("overloaded: its flows need 11%d%%"), bulk.no_bound)
end)

test("packets of one flow that queue behind a long one are bounded", function()
  local fast = check(router(3), { { 1, 3, 20, 30, 1e3 }, { 1, 2, 4000, 1e4, 1e4 } })
  assert(fast.verdict == "guaranteed" and fast.bound < 1.1 * fast.observed and fast.observed > 200 * us)
end)

test("short packets in a router's buffer each wait their turn in front of a command", function()
  local m = machine.grid { shape = { 2 }, per_switch = 3, profile = "spacewire" }
  local short = { 2, 4, 8, 1e5, 1e5 }
  local command = check(m, { { 1, 6, 8, 1e5, 1e3 }, short, short, short, short, { 5, 4, 1999, 90, 1e3 } })
  assert(command.observed > 2 * 100 * us and command.observed <= command.bound) -- round-robin alone would allow one such wait
  expect.equal(command.verdict, "guaranteed")
end)

test("there is no bound where its assumptions fail, and the reason is given", function()
  local function reason(m, rows) return (check(m, rows or { { 1, 3, 100, 1e3, 1e3 }, { 2, 3, 100, 1e3, 1e3 } })).no_bound or "" end
  local noisy, urgent, cut = router(3), router(3), router(4)
  noisy.links[3]:noise(1e-12)
  urgent.switches[1]:set_entry(99, { ports = { 3 }, priority = "high" })
  urgent:set_header(urgent.nodes[2], urgent.nodes[3], { 99 })
  cut.links[4]:fail()
  for want, got in pairs {
    ["bit errors"] = reason(noisy), priority = reason(urgent),
    ["port timeout"] = reason(router(3, { port_timeout = "8us" })),
    ["waits for credit"] = reason(router(3, { cable_delay = "2us" })),
    ["group of links"] = reason(machine.grid { shape = { 3 }, width = 2, profile = "spacewire" }),
    ["do not arrive"] = reason(cut, { { 1, 3, 100, 1e3, 1e3 }, { 1, 4, 100, 1e3, 1e3 } }),
  } do
    assert(got:find(want, 1, true), want .. ": " .. got)
  end
  expect.equal(reason(router(3, { port_timeout = "1ms" })), "")
end)

test("a deadlock and a spilled packet are misses", function()
  local rows = {}
  for i = 1, 5 do rows[i] = { i, (i + 1) % 5 + 1, 1000, 1e3, 1e3 } end
  local stuck = check(machine.torus { shape = { 5 }, profile = "spacewire", routing = "shortest" }, rows, { runs = 5, replay = true })
  expect.equal({ stuck.verdict, stuck.lost, stuck.observed, stuck.bound }, { "missed", "the network deadlocked" })
  assert(stuck.no_bound:find("cycle"))
  local spilled = check(router(3, { port_timeout = "20us" }), { { 1, 3, 10, 1e3, 1e3 }, { 2, 3, 1000, 1e3, 1e3 } })
  expect.equal({ spilled.verdict, spilled.lost }, { "missed", "a packet was dropped at switch1 (timeout)" })
end)

test("only a replay moves the machine's clock, and it is the worst run", function()
  local m, rows = router(3), { { 1, 3, 10, 1e3, 10 }, { 2, 3, 1000, 1e3, 1e3 } }
  check(m, rows)
  expect.equal({ sim.now(), m:counters().injected }, { 0, 0 })
  local command = check(m, rows, { replay = true })
  expect.near(sim.now(), command.observed, { abs = 5 * ns })
  expect.equal(m:bottleneck().name, "switch1:3 -> node3:0")
end)

test("the example's commands are guaranteed, with any one link failed", function()
  local m = spacecraft.build { profile = "spacewire", routing = "deterministic" }
  local list = flows.read(m, nil, spacecraft.flows)
  for _, link in ipairs(m.links) do
    link:fail()
    m:relabel()
    for _, found in ipairs(spacewire.flows(m, list, { runs = 5 })) do
      assert(found.verdict == "guaranteed" and found.observed <= found.bound, link.name .. " " .. found.flow)
    end
    link:restore()
  end
end)

test("a mistake in the flows names its line", function()
  local m, header = router(2), "flow,source,destination,bytes,period_us,deadline_us\n"
  for text, want in pairs {
    ["a,node1,nod2,1,1,1"] = 'flows.csv:2: destination: no node "nod2".*node2',
    ["a,node1,node1,1,1,1"] = "flows.csv:2: node1 is both",
    ["a,node1,node2,1,1,1\na,node2,node1,1,1,1"] = "flows.csv:3: .*also on line 2",
    ["a,node1,node2,1,0,1"] = "flows.csv.*2.*period_us",
  } do
    local file = assert(io.open("flows.csv", "w"))
    file:write(header, text)
    file:close()
    expect.error(function() flows.read(m, "flows.csv") end, want)
  end
end)
