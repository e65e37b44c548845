-- Faces, regions, shared ids, and objects with no content.

local function cluster(options)
  local m = machine.loggp { nodes = 6, latency = 10 * us, bandwidth = 100 * MB }
  return mxn.new(m, options), m
end

local function register(port, m, name, layout, first)
  return port:register { name = name, layout = layout, nodes = { unpack(m.nodes, first, first + layout.ranks - 1) } }
end

local function transfer(port, from, to, schedule)
  local connection = port:connect { from = from, to = to, schedule = schedule }
  connection:request()
  local objects = { from, from ~= to and to or nil }
  for _, data in ipairs(objects) do
    for rank = 1, data.layout.ranks do data.nodes[rank]:spawn(function() assert(data:part(rank):ready()) end) end
  end
  expect.equal(sim.run(), "done")
  return connection:counters()
end

local function number(data)
  for rank = 1, data.layout.ranks do data:part(rank):write(data.layout:owned(rank)) end
end

test("the top of a field goes to a sheet, and ranks below it send nothing", function()
  local port, m = cluster()
  local sea = register(port, m, "sea", mxn.layout { shape = { 2, 3, 4 }, grid = { 2, 1, 2 } }, 1)
  local sheet = register(port, m, "sheet", mxn.layout { shape = { 2, 3 }, order = "F" }, 5)
  number(sea)
  expect.equal(sea.layout:face(3, 4), { lower = { 1, 1, 4 }, upper = { 2, 3, 4 } })
  local schedule = mxn.schedule { from = sea.layout, to = sheet.layout, from_region = sea.layout:face(3, 4) }
  local count = transfer(port, sea, sheet, schedule)
  expect.equal(sheet:part(1):read(), { 4, 16, 8, 20, 12, 24 })
  expect.equal({ count.messages, count.bytes }, { 2, 48 })
end)

test("a seam fills every rank's ghosts of a face, corners too", function()
  local port, m = cluster()
  local west = register(port, m, "west", mxn.layout { shape = { 2, 4 } }, 1)
  local east = register(port, m, "east", mxn.layout { shape = { 1, 4 }, grid = { 1, 2 }, ghost = { 1, 1 } }, 2)
  number(west)
  transfer(port, west, east, mxn.schedule {
    from = west.layout, from_region = west.layout:face(1, 2), to = east.layout, to_region = east.layout:face(1, 0),
  })
  expect.equal(east:part(1):cells(), { 0, 5, 6, 7, 0, 0, 0, 0, 0, 0, 0, 0 })
  expect.equal(east:part(2):cells(), { 6, 7, 8, 0, 0, 0, 0, 0, 0, 0, 0, 0 })
end)

test("listed ids go to listed ids, or to the same ids of an object that has only those", function()
  local port, m = cluster()
  local mesh = register(port, m, "mesh", mxn.layout { ids = { { 900, 7, 3 }, { 12, 40 } } }, 1)
  local skin = register(port, m, "skin", mxn.layout { ids = { { 900 }, { 40, 7 } } }, 3)
  number(mesh)
  local from = { ids = { 40, 900, 7 } }
  transfer(port, mesh, skin, mxn.schedule { from = mesh.layout, to = skin.layout, from_region = from })
  expect.equal({ skin:part(1):read(), skin:part(2):read() }, { { 900 }, { 40, 7 } })
  transfer(port, mesh, skin, mxn.schedule {
    from = mesh.layout, to = skin.layout, from_region = { ids = { 3, 3 } }, to_region = { ids = { 7, 900 } },
  })
  expect.equal({ skin:part(1):read(), skin:part(2):read() }, { { 3 }, { 40, 3 } })
end)

for name, case in pairs {
  ["the lowest holder's value"] = { want = { { 1, 1 }, { 1, 2 }, { 1, 2 } } },
  ["the named sender's value"] = { senders = { [20] = 3 }, want = { { 1, 4 }, { 4, 2 }, { 4, 2 } } },
  ["the sum"] = { sum = true, want = { { 1, 7 }, { 7, 6 }, { 7, 6 } } },
} do
  test("every holder of a shared id gets " .. name, function()
    local port, m = cluster()
    local layout = mxn.layout { ids = { { 10, 20 }, { 20, 30 }, { 20, 30 } }, shared = true, senders = case.senders }
    local a, b = register(port, m, "a", layout, 1), register(port, m, "b", layout, 4)
    expect.equal({ layout.elements, layout:count(2) }, { 3, 2 })
    for rank = 1, 3 do a:part(rank):fill(2 ^ (rank - 1)) end
    transfer(port, a, b, mxn.schedule { from = layout, to = layout, sum = case.sum })
    transfer(port, a, a, mxn.halo { layout = layout, sum = case.sum })
    for rank = 1, 3 do expect.equal({ a:part(rank):read(), b:part(rank):read() }, { case.want[rank], case.want[rank] }) end
  end)
end

test("shared ids must be declared, and a sender must hold its id", function()
  expect.error(function() mxn.layout { ids = { { 1, 2 }, { 2 } } } end, "both own element 2; if they should, say that")
  expect.error(function() mxn.layout { ids = { { 2, 2 } }, shared = true } end, "rank 1 lists element 2 twice")
  expect.error(function() mxn.layout { shape = { 2 }, shared = true } end, "only ids can be shared")
  expect.error(function()
    mxn.layout { ids = { { 1, 2 }, { 2 } }, shared = true, senders = { [1] = 2 } }
  end, "rank 2 is named as the sender of element 1, which it does not hold")
end)

test("one schedule serves objects with other ghost widths", function()
  local port, m = cluster()
  local function rows(ghost, ranks) return mxn.layout { shape = { 4 }, grid = { ranks }, ghost = { ghost } } end
  local a, b = register(port, m, "a", rows(2, 2), 1), register(port, m, "b", rows(1, 1), 3)
  number(a)
  transfer(port, a, b, mxn.schedule { from = rows(0, 2), to = rows(0, 1) })
  expect.equal(b:part(1):cells(), { 0, 1, 2, 3, 4, 0 })
  transfer(port, a, a, mxn.halo { layout = rows(1, 2), periodic = { true } })
  expect.equal(a:part(1):cells(), { 3, 4, 1, 2, 3, 4 })
  local wide = rows(2, 1)
  local seam = mxn.schedule {
    from = a.layout, from_region = a.layout:face(1, 1), to = wide, to_region = wide:face(1, 6),
  }
  expect.error(function() port:connect { from = a, to = b, schedule = seam } end, "ghost cells to a width of 1")
end)

for _, kind in ipairs { "loggp", "t9000", "roce" } do
  test("an object with sizes only costs what its content would, on " .. kind, function()
    local function run(sizes_only)
      sim.reset()
      local m = kind == "loggp" and machine.loggp { nodes = 3, profile = "myrinet" }
        or machine.switch { nodes = 3, profile = kind }
      local port, data = mxn.new(m, { copy_rate = "400MB/s" }), {}
      for i, grid in ipairs { { 3, 1 }, { 1, 3 } } do
        local layout = mxn.layout { shape = { 60, 50 }, grid = grid }
        data[i] = port:register { name = "side" .. i, layout = layout, nodes = m.nodes, sizes_only = sizes_only }
      end
      local connection = port:connect { from = data[1], to = data[2] }
      connection:request()
      for _, d in ipairs(data) do
        for rank, node in ipairs(d.nodes) do node:spawn(function() d:part(rank):ready() end) end
      end
      sim.run()
      expect.equal(connection:counters().bytes, 16000)
      return { sim.now_ps(), connection:counters(), m:counters() }
    end
    expect.equal(run(true), run(false))
  end)
end

test("an object with sizes only may be huge, and has no elements to touch", function()
  local port, m = cluster()
  local options = { name = "u", layout = mxn.layout { shape = { 1e5, 1e5 } }, nodes = { m.nodes[1] } }
  expect.error(function() port:register(options) end, "past the limit of 2 ?GiB; register it with sizes_only")
  options.sizes_only = true
  local part = port:register(options):part(1)
  expect.equal(#part, 1e10)
  for _, touch in ipairs {
    function() return part[1] end, function() part[1] = 0 end, function() part:get(1, 1) end,
    function() part:set(1, 1, 0) end, function() part:read() end, function() part:write {} end,
    function() part:fill(0) end, function() part:cells() end,
  } do
    expect.error(touch, 'rank 1 of "u" has no elements to read or write')
  end
  local real = register(port, m, "real", mxn.layout { shape = { 1 } }, 2)
  expect.error(function() port:connect { from = port:find("u"), to = real } end, '"u" has sizes only')
end)
