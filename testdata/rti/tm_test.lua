-- TM-Kit.

local function kits(nodes, options)
  local list = {}
  for i, node in ipairs(machine.loggp { nodes = nodes, latency = 10 * us, bandwidth = 100 * MB }.nodes) do
    list[i] = rti.init(node, options)
  end
  return list
end

local function settle(all)
  for _ = 1, 20 do
    sim.sleep(100 * us)
    for _, kit in ipairs(all) do kit:tick() end
  end
end

--- Runs one transaction, which every node starts with its minimum, and returns each node's result.
local function round(all, minima)
  local results = {}
  for i, kit in ipairs(all) do kit.tm:start(minima[i], function(lbts) results[i] = lbts end) end
  settle(all)
  return results
end

for _, algorithm in ipairs { "tree", "butterfly" } do
  test("a transient message holds the " .. algorithm .. " up and lowers the result", function()
    local all, result = kits(3, { algorithm = algorithm, libraries = { "tm" } }), nil
    local tag = all[2].tm:tag()
    all[2].tm:sent(1)
    for _, kit in ipairs(all) do kit.tm:start(10, function(...) result = { ... } end) end
    settle(all)
    expect.equal(result, nil)
    all[3].tm:received(5, tag)
    settle(all)
    expect.equal(result, { 5, 0, all[3].node, true })
    expect.equal({ all[3].tm:counters().transient, all[1].tm:counters().rounds }, { 1, 1 })
  end)
end

test("with counting off, the same message is missed", function()
  local all = kits(2, { count_transients = false })
  all[2].tm:tag()
  all[2].tm:sent(1)
  expect.equal(round(all, { 10, 10 }), { 10, 10 })
end)

test("a deferred transaction completes inside the start call, after a later one", function()
  local all, log = kits(2), {}
  local function done(lbts, transaction) log[#log + 1] = { transaction, lbts } end
  all[1].tm:on_start(function(transaction) if transaction == 1 then return 7, done end end)
  expect.equal({ all[2].tm:start(8), all[2].tm:start(9) }, { 0, 1 })
  settle(all)
  expect.equal(log, { { 1, 7 } })
  expect.equal(all[1].tm:start(3, done), 0)
  expect.equal(log, { { 1, 7 }, { 0, 3 } })
end)

test("the limit on pending transactions", function()
  local tm = kits(2, { max_pending = 2 })[2].tm
  expect.equal({ tm:start(1), tm:start(1), tm:start(1) }, { 0, 1, nil, "too_many_pending" })
end)

test("mistakes", function()
  local all = kits(2)
  expect.error(function() all[1].tm:start("soon") end, "expected a logical time")
  expect.error(function() all[1].tm:start(0 / 0) end, "expected a logical time")
  expect.error(function() all[1].tm:create_channel("c") end, "topology option")
  all[1].tm:start(1)
  expect.error(function() settle(all) end, "no started handler")
  all[2].tm:on_start(function() return true end)
  all[1].tm:start(1)
  expect.error(function() settle(all) end, "started handler: expected a logical time")
end)

test("a stuck round says what it waits for", function()
  local all = kits(3)
  for _, kit in ipairs(all) do
    kit.tm:on_start(function() if kit.node.id ~= 3 then return 1 end end)
    kit.node:spawn(function() kit:tick_until(function() end) end)
  end
  all[1].tm:start(1)
  expect.error(sim.run, "waits for the subtree of node3.*deferred here")
end)

test("a script's own type of time", function()
  local all = kits(3, { topology = true, time = {
    less = function(a, b) return a.tick < b.tick or a.tick == b.tick and a.rank < b.rank end,
    add = function(a, b) return { tick = a.tick + b.tick, rank = a.rank + b.rank } end,
    infinity = { tick = math.huge, rank = 0 },
  } })
  all[1].tm:create_channel("all")
  for _, kit in ipairs(all) do
    local channel = kit.tm:find_channel("all")
    channel:subscribe()
    channel:publish { tick = 0, rank = 0 }
    channel:set_lookahead { tick = 1, rank = 0 }
  end
  local results = round(all, { { tick = 5, rank = 2 }, { tick = 5, rank = 1 }, { tick = 6, rank = 0 } })
  expect.equal(results[3], { tick = 6, rank = 1 })
end)

test("a node is held back only by those that can reach it", function()
  local all, huge = kits(4, { topology = true }), math.huge
  local function connect(from, to, lookahead)
    local name = from .. ">" .. to
    local out = all[from].tm:create_channel(name)
    local into = all[to].tm:find_channel(name)
    out:set_lookahead(lookahead)
    into:subscribe()
    return out, into
  end
  local first = connect(1, 2, 1)
  local second, second_end = connect(2, 3, 2)
  local third = connect(3, 4, 0)
  expect.equal({ all[4].tm:create_channel("1>2") }, { nil, "duplicate_name" })
  expect.equal({ all[4].tm:find_channel("4>1") }, { nil, "no_channel" })
  first:publish(0)
  second:publish(0)
  third:publish(50)
  third:set_connection_lookahead(100)
  expect.equal(round(all, { 10, 20, 30, 0 }), { huge, 11, 13, 50 })
  first:unpublish()
  third:unpublish()
  expect.equal(round(all, { 10, 20, 30, 0 }), { huge, huge, 22, 122 })
  second_end:unsubscribe()
  expect.equal(round(all, { 10, 20, 30, 0 }), { huge, huge, huge, 130 })
  expect.error(function() first:publish(1000) end, "connection lookahead")
  expect.error(function() third:publish(129) end, "not to before 130")
  third:publish(130)
  connect(4, 1, 3):publish(0) -- a new channel breaks no promise
  expect.equal(round(all, { 10, 20, 30, 0 }), { 3, huge, huge, 130 })
end)
