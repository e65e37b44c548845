-- Regions that change while a series runs.

local field, window = mxn.layout { shape = { 6 }, grid = { 3 } }, mxn.layout { shape = { 2 } }

local function window_at(index)
  return mxn.schedule { from = field, to = window, from_region = { lower = { index }, upper = { index + 1 } } }
end

-- Element i of step t is 10 t + i. Returns what the viewer saw, and o.moves gives the window's new place by the mover's step.
local function frames(o)
  sim.reset()
  local m = machine.loggp { nodes = 4, latency = 10 * us, bandwidth = 100 * MB }
  local port = mxn.new(m)
  local from = port:register { name = "field", layout = field, nodes = { unpack(m.nodes, 1, 3) }, synch = o.synch }
  local to = port:register { name = "screen", layout = window, nodes = { m.nodes[4] } }
  local connection = port:connect { from = from, to = to, schedule = window_at(1),
    from_every = o.every, to_every = 1, from_count = o.count }
  connection:request()
  return m:spmd(function(node)
    local viewer, seen = node.id == 4, {}
    local part = viewer and to:part(1) or from:part(node.id)
    for step = 1, viewer and 6 or 1 + 5 * o.every do
      sim.sleep(viewer and o.pause or 1 * ms)
      if o.moves[step] and viewer == (o.mover == "viewer") then connection:modify { by = part, schedule = window_at(o.moves[step]) } end
      if not viewer then part:write { 10 * step + 2 * node.id - 1, 10 * step + 2 * node.id } end
      part:ready { time = step }
      if viewer then seen[step] = table.concat(part:read(), ",") end
    end
    return table.concat(seen, " ")
  end)[4]
end

local function in_every_way(check)
  for _, count in ipairs { "iterations", "time" } do
    for _, synch in ipairs { false, true } do
      for _, pause in ipairs { 0, 2.5 * ms, 7 * ms } do check { count = count, synch = synch, pause = pause } end
    end
  end
end

test("a rank that a new schedule needs joins the series in step, at the callers' iteration", function()
  in_every_way(function(o)
    o.every, o.moves = 3, { [5] = 2, [10] = 5, [11] = 4, [15] = 1 }
    expect.equal(frames(o), "11,12 41,42 72,73 105,106 134,135 161,162")
    o.every, o.moves = 1, { 3, 2, [4] = 5, [5] = 2 }
    expect.equal(frames(o), "13,14 22,23 32,33 45,46 52,53 62,63")
  end)
end)

test("a schedule waits for a transfer that no rank which it needs has passed", function()
  in_every_way(function(o)
    o.every, o.moves, o.mover = 2, { [3] = 2 }, "viewer"
    local step, moved = 1, false
    for first, second in frames(o):gmatch("(%d+),(%d+)") do
      moved = moved or step >= 5 and first % 10 == 2
      expect.equal({ first + 0, second + 0 }, { 10 * step + (moved and 2 or 1), 10 * step + (moved and 3 or 2) })
      step = step + 2
    end
    assert(moved or not o.synch and o.pause > 2 * ms, "the window never moved")
  end)
end)

local function pair(layout, terms)
  local m = machine.loggp { nodes = 2, latency = 10 * us, bandwidth = 100 * MB }
  local port = mxn.new(m)
  terms.from = port:register { name = "field", layout = layout, nodes = { m.nodes[1] } }
  terms.to = port:register { name = "screen", layout = terms.layout or window, nodes = { m.nodes[2] } }
  terms.layout = nil
  return port:connect(terms), terms.from, terms.to, m
end

test("connect takes regions in place of a schedule", function()
  local plane = mxn.layout { shape = { 2, 3 } }
  local connection, from, to, m = pair(plane, { from_region = plane:face(2, 3) })
  from:part(1):write { 11, 12, 13, 21, 22, 23 }
  connection:request()
  m:spmd(function(node) (node.id == 1 and from or to):part(1):ready() end)
  expect.equal(to:part(1):read(), { 13, 23 })
  expect.error(function() pair(window, { from_region = {} }) end, "from_region has neither")
  expect.error(function() pair(window, { sum = true, schedule = window_at(1) }) end, "a schedule has its own regions")
  expect.error(function() connection:modify { schedule = window_at(1) } end, "to give an object another layout, rebalance it")
end)

test("rebalancing does not change which elements a list is paired with", function()
  local by_rows, by_columns = mxn.layout { shape = { 2, 2 } }, mxn.layout { shape = { 2, 2 }, order = "F" }
  for _, terms in ipairs {
    { from_region = { ids = { 2, 3 } } },
    { layout = mxn.layout { shape = { 4 } }, to_region = { ids = { 1, 2, 3, 4 } } },
  } do
    local _, from = pair(by_rows, terms)
    expect.error(function() from:rebalance { layout = by_columns } end, "paired by their numbers")
    from:rebalance { layout = mxn.layout { shape = { 2, 2 }, ghost = { 1, 1 } } }
  end
  local _, from = pair(by_rows, { from_region = by_rows:face(1, 1) })
  from:rebalance { layout = by_columns }
end)
