-- The constructors: their sizes, their options and their routes.

local function all_talk(m)
  local n = #m.nodes
  local got = m:spmd(function(node)
    for step = 1, n - 1 do node:send(m.nodes[(node.id + step - 1) % n + 1], node.name) end
    local right = 0
    for _ = 1, n - 1 do
      local message, from = node:recv()
      if message == from.name then right = right + 1 end
    end
    return right
  end)
  for _, right in ipairs(got) do expect.equal(right, n - 1) end
end

for _, case in ipairs {
  { "direct", { links = 2 }, 2, 0, 2 },
  { "switch", { nodes = 5, networks = 4 }, 5, 4, 20 },
  { "clos", { nodes = 40 }, 40, 5, 88 },
  { "clos", { nodes = 16, ports = 4, routing = "universal" }, 16, 20, 48 },
  { "clos", { nodes = 8, per_switch = 2, uplinks = 2, levels = 3, routing = "deterministic" }, 8, 7, 24 },
  { "gpmimd", { boards = 2, networks = 2 }, 16, 10, 52 },
  { "grid", { shape = { 3, 2 }, per_switch = 2 }, 12, 6, 19 },
  { "grid", { shape = { 3, 3 }, per_switch = 0 }, 9, 0, 12 },
  { "torus", { shape = { 5, 3 }, width = 2, routing = "universal" }, 15, 15, 75 },
  { "hypercube", { dimensions = 3 }, 8, 8, 20 },
  { "hypercube", { nodes = 16, per_switch = 2 }, 16, 8, 28 },
  { "clos", { nodes = 20, profile = "myrinet" }, 20, 3, 52 },
} do
  test("every node of a " .. case[1] .. " with " .. case[5] .. " links reaches every other", function()
    local m = machine[case[1]](case[2])
    expect.equal({ #m.nodes, #m.switches, #m.links }, { case[3], case[4], case[5] })
    expect.equal({ m:check() }, { true })
    all_talk(m)
  end)
end

test("a GPMIMD message crosses one switch on a board, three between boards, and one more for slot zero", function()
  local m = machine.gpmimd {}
  local one, two = m.boards[1], m.boards[2]
  expect.equal({ #m.nodes, #m.boards, #one, one[1].id, two[7].id, one[0].id }, { 48, 6, 7, 1, 14, 43 })
  expect.equal({ #m:route(one[1], one[2]), #m:route(one[1], two[1]), #m:route(one[0], two[1]) }, { 2, 4, 5 })
  expect.equal(m:route(one[1], two[1])[2].group, { 8, 9, 10, 11 })
end)

local function one_word(m)
  local a, b = m.nodes[1], m.nodes[#m.nodes]
  local ch, start = m:channel(a, b), sim.now()
  b:spawn(function() ch:recv() end)
  a:spawn(function() ch:send(blob(4)) end):join()
  return sim.now() - start
end

test("timing options add what they say, there and back", function()
  local plain = one_word(machine.switch { nodes = 2 })
  expect.near(one_word(machine.switch { nodes = 2, routing_delay = "10.75us" }) - plain, 20 * us, { abs = 0.1 * us })
  expect.near(one_word(machine.switch { nodes = 2, cable_delay = "1us" }) - plain, 4 * us, { abs = 0.1 * us })
  assert(one_word(machine.switch { nodes = 2, link_rate = "10Mbit/s" }) > plain + 5 * us)
  assert(one_word(machine.switch { nodes = 2, per_node = { [2] = { clock = "10MHz" } } }) > plain + 1 * us)
end)

test("a builder gives each link its own ports, rate and delay", function()
  local function build(delay)
    local b = machine.builder()
    local hub = b:switch("hub")
    b:link(b:node("camera"), hub, { rate = "200Mbit/s", b_port = 7 })
    expect.equal(b:link(b:node(), hub, { delay = delay }), "node2:0--hub:0")
    return b:build()
  end
  local m = build(0)
  local cable = m:node("camera").links[1]
  expect.equal({ cable.rate, cable.b, cable.b_port, m.links[2].rate }, { 200 * Mbit, "hub", 7, 100 * Mbit })
  expect.near(one_word(build("1us")) - one_word(m), 2 * us, { abs = 0.1 * us })
end)

test("mistakes name their cause", function()
  local function refused(pattern, fn, ...)
    local arguments = { ... }
    expect.error(function() fn(unpack(arguments)) end, pattern)
  end
  refused("use machine.clos", machine.switch, { nodes = 33 })
  refused("do not fit a terminal switch", machine.clos, { nodes = 64, per_switch = 20, uplinks = 16 })
  refused("at least 3 levels", machine.clos, { nodes = 1024, levels = 2 })
  refused("separate links", machine.torus, { shape = { 4, 4 }, routing = "universal" })
  refused("more than the 65536 nodes", machine.grid, { shape = { 65536, 65536, 65536, 65536 } })
  refused("the next is 16", machine.hypercube, { nodes = 12 })
  refused("links are 0 to 3", machine.hypercube, { dimensions = 5, per_switch = 0 })
  refused("routing_delay", machine.clos, { nodes = 4, routing_dely = 0 })
  refused("clock means nothing", machine.clos, { nodes = 4, profile = "myrinet", clock = "25MHz" })
  local b = machine.builder()
  b:node("a")
  b:switch("hub", { ports = 2 })
  refused("disconnected", b.build, b)
  refused('two devices are named "a"', b.switch, b, "a")
  refused('no device "hob".*hub', b.link, b, "a", "hob")
  refused("hub has no port 2", b.link, b, "a", "hub", { b_port = 2 })
end)
