-- The routes of InfiniBand and Ethernet, with packets on them.

local SIZE = 400 * KB
local ALONE = SIZE * (4096 + 26) / 4096 / (200 * Gbit) -- on an InfiniBand link of its own

-- Every node sends to the one `by` places on. Returns the time, and the packets that were sent again.
local function shift(m, by, bytes)
  local flows, start, again = {}, sim.now(), 0
  for i, node in ipairs(m.nodes) do flows[i] = { from = node, to = m.nodes[(i - 1 + by) % #m.nodes + 1], bytes = bytes or SIZE } end
  for _, flow in ipairs(traffic.flows { machine = m, flows = flows }) do again = again + flow.retransmissions end
  return sim.now() - start, again
end

local function fat_tree(routing)
  sim.reset()
  return machine.clos { nodes = 32, per_switch = 8, uplinks = 8, centres = 8, profile = "infiniband", routing = routing }
end

local function dragonfly(options)
  sim.reset()
  return machine.dragonfly(options)
end

local function routes(m)
  local all = {}
  for to = 2, #m.nodes do
    for _, step in ipairs(assert(m:route(m.nodes[1], m.nodes[to]))) do all[#all + 1] = step.link.name .. "/" .. (step.lane or 0) end
  end
  return all
end

test("on a whole fat tree, hashes collide where routes by destination do not", function()
  expect.near(shift(fat_tree "deterministic", 8), ALONE + 3 * us, { rel = 0.1 })
  assert(shift(fat_tree "ecmp", 8) > 2 * ALONE)
end)

test("with a cable cut, adaptive routes share the 7 uplinks that are left, and fixed ones double up on one", function()
  local function cut(routing)
    local m = fat_tree(routing)
    m:switch("centre1").links[1]:fail()
    assert(select(2, m:check()):find "failed link")
    assert(m:relabel())
    assert(m:check())
    return (shift(m, 8, 4 * SIZE))
  end
  expect.near(cut "deterministic", 2 * 4 * ALONE, { rel = 0.05 })
  expect.near(cut "adaptive", 8 / 7 * 4 * ALONE, { rel = 0.12 })
end)

test("packets cross the links that m:route names, and no others", function()
  for _, routing in ipairs { "deterministic", "ecmp" } do
    local m, on_route = fat_tree(routing), {}
    local a, b = m.nodes[3], m.nodes[30]
    for _, way in ipairs { { a, b }, { b, a } } do
      for _, step in ipairs(m:route(way[1], way[2])) do on_route[step.link.name] = true end
    end
    for _, link in ipairs(m.links) do
      if not on_route[link.name] then link:set_rate(1 * Mbit) end
    end
    assert(traffic.flows { machine = m, flows = { { from = a, to = b, bytes = SIZE } } }[1].finish < 1.5 * ALONE)
  end
end)

test("a dragonfly's detours relieve the one link to the next group, and cost little on uniform traffic", function()
  expect.near(shift(dragonfly { routing = "minimal" }, 8), 8 * ALONE, { rel = 0.05 })
  assert(shift(dragonfly { routing = "adaptive" }, 8) < 3.5 * ALONE)
  local function transit(routing)
    local m = dragonfly { routing = routing }
    return traffic.run { machine = m, packet = 4096, load = 0.6, warmup = 5 * us, duration = 30 * us }.transit.mean
  end
  expect.near(transit "adaptive", transit "minimal", { rel = 0.1 })
end)

for _, profile in ipairs { "infiniband", "roce" } do
  test("a dragonfly cannot deadlock, whole, cut or loaded from a file: " .. profile, function()
    for _, routing in ipairs { "deterministic", "ecmp", "minimal", "adaptive", "spray" } do
      local options = { groups = 5, per_group = 4, per_switch = 1, global_links = 1, profile = profile, routing = routing }
      if profile == "roce" then options.congestion, options.pause_threshold = "none", "16KB" else options.switch_buffer = "9KB" end
      local m = dragonfly(options)
      assert(m:check())
      m:save "dragonfly.dot"
      local before = routes(m)
      m.links[21]:fail() -- within the first group
      m.links[#m.links]:fail() -- between the last two
      assert(m:relabel())
      assert(m:check())
      for by = 3, 15, 6 do shift(m, by, 100 * KB) end
      expect.equal(m:counters().dropped, 0)
      sim.reset()
      expect.equal(routes(machine.load "dragonfly.dot"), before)
    end
  end)
end

test("a dragonfly can be built of any hardware", function()
  for _, profile in ipairs { "t9000", "spacewire", "myrinet", "tcp" } do
    local m = dragonfly { nodes = 12, profile = profile }
    assert(m:check())
    assert(shift(m, 5, 1 * KB) > 0)
  end
  expect.error(function() machine.dragonfly { groups = 10, per_group = 4, global_links = 2 } end, "at most 9 groups, not 10")
end)

test("a RoCE ring deadlocks where m:check() says that it can, and lanes or losses prevent it", function()
  local function ring(options)
    sim.reset()
    options.shape = { 5 }
    return machine.torus(options)
  end
  local m = ring { profile = "roce", congestion = "none", pause_threshold = "20KB" }
  assert(select(2, m:check()):find "5 links form a dependency cycle")
  expect.error(function() shift(m, 2) end, "a cycle of 5 blocked links")
  for _, options in ipairs { { profile = "infiniband" }, { profile = "roce", pfc = false } } do
    m = ring(options)
    assert(m:check())
    shift(m, 2)
  end
end)
