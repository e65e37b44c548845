-- Layouts and schedules, which need no machine.

test("each kind of axis", function()
  local function owners(options)
    local layout, all = mxn.layout(options), {}
    for rank = 1, layout.ranks do all[rank] = layout:owned(rank) end
    return all
  end
  expect.equal(owners { shape = { 5 }, grid = { 4 } }, { { 1, 2 }, { 3, 4 }, { 5 }, {} })
  expect.equal(owners { shape = { 7 }, grid = { 3 }, dist = { "cyclic" }, block = { 2 }, first = { 2 } },
    { { 5, 6 }, { 1, 2, 7 }, { 3, 4 } })
  expect.equal(owners { shape = { 2, 3 }, sizes = { [2] = { 1, 0, 2 } } }, { { 1, 4 }, {}, { 2, 3, 5, 6 } })
  expect.equal(owners { shape = { 2, 3 }, sizes = { [2] = { 1, 0, 2 } }, order = "F" }, { { 1, 2 }, {}, { 3, 4, 5, 6 } })
  expect.equal(owners { shape = { 4 }, owners = { { 2, 1, 1, 2 } } }, { { 2, 3 }, { 1, 4 } })
  expect.equal(owners { ids = { { 900, 7 }, {}, { 12 } } }, { { 900, 7 }, {}, { 12 } })
  expect.equal(owners { shape = { 2, 2 }, ranks = 3, patches = {
    { rank = 1, lower = { 2, 2 }, upper = { 2, 2 } },
    { rank = 2, lower = { 2, 1 }, upper = { 2, 1 } },
    { rank = 1, lower = { 1, 1 }, upper = { 1, 2 } },
  } }, { { 4, 1, 2 }, { 3 }, {} })
end)

test("refusals name the rank and the elements", function()
  local function halves(last, first)
    local patches = { { rank = 1, lower = { 1 }, upper = { last } }, { rank = 2, lower = { first }, upper = { 10 } } }
    return function() mxn.layout { shape = { 10 }, patches = patches } end
  end
  expect.error(halves(4, 7), "no rank owns elements %(5%.%.6%), next to patch 1 of rank 1")
  expect.error(halves(6, 5), "rank 1 %(patch 1%) and rank 2 %(patch 2%) both own elements %(5%.%.6%)")
  expect.error(function() mxn.layout { shape = { 4, 4 }, grid = { 2 } } end, "grid has 1 entries")
  expect.error(function()
    mxn.schedule { from = mxn.layout { shape = { 6, 5 }, grid = { 3, 1 } }, to = mxn.layout { shape = { 4, 5 } } }
  end, "lacks elements %(5%.%.6, 1%.%.5%), which begin on rank 3")
end)

test("a schedule lists its messages, extrapolates and is freed", function()
  local schedule = mxn.schedule { from = mxn.layout { shape = { 6 }, grid = { 2 } }, to = mxn.layout { shape = { 6 } } }
  local wider = schedule:extrapolate { to = mxn.layout { shape = { 6 }, grid = { 3 } } }
  schedule:free()
  expect.equal(wider:messages { type = "int32" }, {
    { from = 1, to = 1, elements = 2, bytes = 8 }, { from = 1, to = 2, elements = 1, bytes = 4 },
    { from = 2, to = 2, elements = 1, bytes = 4 }, { from = 2, to = 3, elements = 2, bytes = 8 },
  })
  expect.error(function() schedule:messages() end, "freed")
end)

test("sizes are exact past 32 bits, and refused past 64", function()
  local function plan(side)
    return mxn.schedule {
      from = mxn.layout { shape = { side, side }, grid = { 32, 32 }, dist = { "cyclic", "cyclic" }, block = { 64, 64 } },
      to = mxn.layout { shape = { side, side }, grid = { 24, 32 }, dist = { "cyclic", "cyclic" }, block = { 48, 48 } },
    }
  end
  expect.equal(plan(65536):totals().bytes, 2 ^ 35)
  expect.error(function() plan(2 ^ 31):totals() end, "does not fit in 64 bits")
  expect.error(function() plan(2 ^ 32) end, "does not fit in 64 bits")
  local m = machine.loggp { nodes = 1, latency = us, bandwidth = GB }
  expect.error(function()
    mxn.new(m):register { name = "vast", layout = mxn.layout { shape = { 65536, 65536 } }, nodes = m.nodes }
  end, "rank 1, with 32 GiB")
end)
