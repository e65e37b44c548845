-- An ocean with steps of an hour and an atmosphere with steps of 20 minutes, as federates that share a field.
local function couple(options)
  local m = machine.loggp { nodes = 5, profile = "myrinet" }
  local n, port = m.nodes, mxn.new(m)
  local function field(name, grid, nodes)
    return port:register { name = name, nodes = nodes, layout = mxn.layout { shape = { 12, 12 }, grid = grid } }
  end
  local sea, air = field("sea", { 2, 1 }, { n[1], n[2] }), field("air", { 1, 3 }, { n[3], n[4], n[5] })
  port:connect { from = sea, to = air, from_every = 60, to_every = 60, from_count = "time", to_count = "time" }:request()
  return m:spmd(function(node)
    local ocean, seen = node.id <= 2, {}
    local step, part = ocean and 60 or 20, ocean and sea:part(node.id) or air:part(node.id - 2)
    local fed = rti.federate(node, { lookahead = step, subscribe = ocean and { "storm" } or {} })
    for minute = options.first or step, 120, step do
      local _, events = fed:advance(minute)
      if ocean then part:fill(minute + #events) end
      part:ready { time = not options.untimed and minute or nil }
      if node.id == 3 and minute == 40 then fed:send("storm", 60) end
      seen[#seen + 1] = part[#part]
    end
    fed:resign()
    return seen
  end)
end

test("solvers whose first transfers are at different times stall, and the report shows both sides", function()
  local report = expect.error(function() couple {} end, "deadlock")
  assert(report:find('source ranks 1..2 of "sea", at iteration 0 and time 0: not ready', 1, true), report)
  assert(report:find("node3 holds the bound at 40: it is at logical time 20.*waits for transfer 1"), report)
end)

test("handing over the initial state cures it", function()
  local seen = couple { first = 0 }
  for id = 3, 5 do expect.equal(seen[id], { 0, 0, 0, 61, 61, 61, 120 }) end
end)

test("a connection that counts time refuses a solver that gives none", function()
  expect.error(function() couple { first = 0, untimed = true } end, 'connection "sea%->air" counts the time of rank %d of "air"')
end)
