-- What MxN promises under any schedule.

local function couple(m, synch)
  local port, n = mxn.new(m), m.nodes
  local blocks, cards = mxn.layout { shape = { 6 }, grid = { 2 } }, mxn.layout { shape = { 6 }, grid = { 2 }, dist = { "cyclic" } }
  local a = port:register { name = "a", layout = blocks, nodes = { n[1], n[2] }, synch = synch }
  return port, a, port:register { name = "b", layout = cards, nodes = { n[3], n[4] }, synch = synch }
end

local function spmd(data, body)
  for rank, node in ipairs(data.nodes) do node:spawn(body, data:part(rank), rank) end
end

local function produce(data, part, step)
  for i, global in ipairs(data.layout:owned(part.rank)) do part[i] = 100 * step + global end
  return assert(part:ready())
end

-- Returns the source's step that a part holds, all of it.
local function step_in(data, part)
  local step = math.floor(part[1] / 100)
  for i, global in ipairs(data.layout:owned(part.rank)) do expect.equal(part[i], 100 * step + global) end
  return step
end

for name, build in pairs(require "machines") do
  for _, synch in ipairs { false, true } do
    test("a periodic connection pairs the right steps on " .. name .. (synch and ", with Synch" or ""), function()
      local port, a, b = couple(build(4), synch)
      port:connect { from = a, to = b, from_every = 2, to_every = 1 }:request()
      spmd(a, function(part) for step = 1, 5 do produce(a, part, step) end end)
      spmd(b, function(part)
        for step = 1, 5, 2 do expect.equal({ part:ready(), step_in(b, part) }, { 1, step }) end
      end)
      expect.equal(sim.run(), "done")
    end)
  end

  test("a collective push reaches ranks that poll on " .. name, function()
    local port, a, b = couple(build(4))
    spmd(a, function(part)
      local connection = port:connect { from = a, to = b, by = part }
      local transfer = connection:request { by = part }
      produce(a, part, 7)
      assert(transfer:wait())
      connection:release { by = part }
    end)
    spmd(b, function(part)
      while part:ready() == 0 do sim.sleep(50 * us) end
      expect.equal(step_in(b, part), 7)
    end)
    expect.equal(sim.run(1), "done")
  end)

  test("a release in mid-run frees every rank on " .. name, function()
    local port, a, b = couple(build(4), true)
    local connection = port:connect { from = a, to = b, from_every = 1, to_every = 1 }
    connection:request()
    spmd(a, function(part)
      for step = 1, 2 do produce(a, part, step) end
      connection:release { by = part }
    end)
    spmd(b, function(part)
      for step = 1, 4 do
        if part:ready() == 1 then expect.equal(step_in(b, part), step) end
      end
    end)
    expect.equal(sim.run(), "done")
  end)

  test("a destination is rebalanced while its source waits on " .. name, function()
    local m = build(4)
    local port, a, b = couple(m, true)
    port:connect { from = a, to = b, from_every = 1, to_every = 1 }:request()
    spmd(a, function(part) for step = 1, 2 do produce(a, part, step) end end)
    local function go_on(data, rank)
      local part = data:part(rank)
      expect.equal({ step_in(data, part), part:ready(), step_in(data, part) }, { 1, 1, 2 })
    end
    spmd(b, function(part, rank)
      part:ready()
      local thirds = mxn.layout { shape = { 6 }, grid = { 3 } }
      go_on(b:rebalance { layout = thirds, nodes = { m.nodes[3], m.nodes[4], m.nodes[1] }, by = part }, rank)
    end)
    m.nodes[1]:spawn(function() go_on(b:successor(), 3) end)
    expect.equal(sim.run(), "done")
  end)
end
