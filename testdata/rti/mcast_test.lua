-- MCAST. The main script acts for each node in turn, since names and rosters answer on arrival.

local function kits(nodes, options)
  local list = {}
  for i, node in ipairs(machine.loggp { nodes = nodes, latency = 10 * us, bandwidth = 100 * MB }.nodes) do
    list[i] = rti.init(node, options)
  end
  return unpack(list)
end

local function settle(...)
  sim.sleep(10 * ms)
  for _, kit in ipairs { ... } do kit:tick() end
end

local function ignore() end

test("where, handlers and end run in that order, and share one stored copy", function()
  local a, b = kits(2, { libraries = { "mcast" } })
  local out, pool, log = a.mcast:create("g"), rti.pool(1, 16), {}
  local group = b.mcast:find("g")
  group:on_where(function(size, kind, from)
    log[#log + 1] = { "where", size, kind, from.id }
    return pool:get()
  end)
  for _ = 1, 2 do
    group:subscribe(function(_, _, _, buffer)
      log[#log + 1] = { buffer:read(), b.mcast:handler_number(), b.mcast:number_of_handlers() }
    end)
  end
  group:on_end(function(message, kind, _, buffer)
    log[#log + 1] = { "end", message, kind }
    pool:free(buffer)
  end)
  sim.sleep(1 * ms)
  local before = a.node.machine:counters().injected
  expect.equal(out:send("hello", -3), 1)
  settle(b)
  expect.equal(a.node.machine:counters().injected - before, 1)
  expect.equal(log, { { "where", 5, -3, 1 }, { "hello", 1, 2 }, { "hello", 2, 2 }, { "end", "hello", -3 } })
  expect.equal({ pool.available, a.tm }, { 1, nil })
  expect.error(function() b.mcast:handler_number() end, "no message handler is running")
end)

test("a message with no place is discarded and counted", function()
  local a = kits(1)
  local group, pool, heard, discarded = a.mcast:create("g"), rti.pool(1, 16), {}, {}
  group:on_where(function() return pool:get() end)
  group:subscribe(function(message) heard[#heard + 1] = message end)
  a.mcast:on_discard(function(message) discarded[#discarded + 1] = message end)
  group:send("one")
  group:send("two")
  settle(a)
  expect.equal({ heard, discarded, a.mcast:counters().no_place }, { { "one" }, { "two" }, 1 })
end)

test("queued subscriptions share one queue and one copy", function()
  local a, b = kits(2)
  local x, y = a.mcast:create("x"), a.mcast:create("y")
  b.mcast:find("x"):subscribe_queued()
  b.mcast:find("x"):subscribe_queued()
  b.mcast:find("y"):subscribe_queued()
  y:send("first", 1)
  x:send(blob(100, "second"), 2)
  settle(b)
  local message, kind, from, _, group = b.mcast:get_message()
  expect.equal({ message, kind, from.id, group.name }, { "first", 1, 1, "y" })
  expect.equal(b.mcast:get_message().value, "second")
  expect.equal({ b.mcast:get_message() }, { nil, "empty" })
end)

test("the count follows subscriptions, from a node that neither owns nor subscribes", function()
  local a, b, c = kits(3)
  local owned, sender, joined = a.mcast:create("g"), b.mcast:find("g"), c.mcast:find("g", { send = false })
  expect.equal(sender:send(""), 0)
  local first, second = joined:subscribe(ignore), joined:subscribe(ignore)
  owned:subscribe(ignore)
  expect.equal(sender:send(""), 2)
  joined:unsubscribe(first)
  expect.equal(sender:send(""), 2)
  joined:unsubscribe(second)
  expect.equal(sender:send(""), 1)
  expect.error(function() joined:unsubscribe(second) end, "already ended")
  expect.error(function() owned:unsubscribe(second) end, "subscription of node3")
  expect.error(function() joined:send("") end, "only to listen")
  expect.equal(c.mcast:find("g"):send(""), 1)
end)

test("every documented outcome", function()
  local a, b = kits(2, { max_handles = 2 })
  local small = b.mcast:create("small", { max_subscriptions = 1 })
  expect.equal({ a.mcast:create("small") }, { nil, "duplicate_name" })
  expect.equal({ a.mcast:find("Small") }, { nil, "no_group" })
  local seen = a.mcast:find("small")
  local subscription = seen:subscribe(ignore)
  expect.equal({ small:subscribe(ignore) }, { nil, "group_full" })
  local own = a.mcast:create("own")
  expect.equal({ a.mcast:create("third") }, { nil, "memory_error" })
  local spare = own:subscribe(ignore)
  expect.equal({ own:subscribe_queued() }, { nil, "memory_error" })
  own:unsubscribe(spare)

  b.node:stall()
  expect.equal({ seen:unsubscribe(subscription, { timeout = 1 * ms }) }, { nil, "timeout" })
  expect.equal({ seen:subscribe(ignore, { timeout = 1 * ms }) }, { nil, "timeout" })
  b.node:restore()
  settle()
  expect.equal(small:send(""), 0) -- the subscription that timed out was withdrawn
end)

test("a call that would lock up a handler raises, and a send does not", function()
  local a = kits(1, { topology = true })
  local group, subscription, heard = a.mcast:create("g"), nil, 0
  subscription = group:subscribe(function(message)
    heard = heard + 1
    for _, call in ipairs {
      function() a:tick() end, function() a:tick_until(ignore) end, function() a.fm:extract() end,
      function() a.mcast:create("h") end, function() a.mcast:find("g") end, function() a.mcast:barrier() end,
      function() group:subscribe(ignore) end, function() group:subscribe_queued() end,
      function() group:unsubscribe(subscription) end, function() a.tm:create_channel("c") end,
    } do expect.error(call, "not allowed in a handler") end
    if message == "ping" then group:send("pong") end
  end)
  group:send("ping")
  a:tick_until(function() return heard == 2 end)
end)

test("an error in a handler reaches the tick, and the kit goes on", function()
  local a = kits(1)
  local group, heard = a.mcast:create("g"), nil
  group:subscribe(function(message) heard = assert(message ~= "bad" and message, "refused") end)
  group:send("bad")
  group:send("good")
  expect.error(function() settle(a) end, "refused")
  a:tick()
  expect.equal(heard, "good")
end)

test("a best-effort group drops and counts; a reliable one never drops", function()
  local a, b = kits(2)
  for name, options in pairs {
    reliable = {}, short = { transport = "best_effort", backlog = 10 }, lossy = { transport = "best_effort", loss = 0.25 },
  } do
    local out, heard = a.mcast:create(name, options), 0
    b.mcast:find(name):subscribe(function() heard = heard + 1 end)
    for _ = 1, 400 do out:send("x") end
    settle(b)
    expect.near(heard, ({ reliable = 400, short = 10, lossy = 300 })[name], { abs = name == "lossy" and 35 or 0 })
  end
  local count = b.mcast:counters()
  expect.equal({ count.overrun, count.delivered + count.overrun + count.lost }, { 390, a.mcast:counters().sent })
  expect.error(function() a.mcast:create("odd", { loss = 0.1 }) end, "best%-effort")
end)

test("joining during a run of sends: nothing twice, and all that were sent after the join", function()
  local m = machine.loggp { nodes = 3, latency = 10 * us, bandwidth = 100 * MB, jitter = 40 * us }
  local sent, logs, firm = 0, { {}, {} }, {}
  m.links[3]:noise(2e-4) -- forces retransmissions
  m:spmd(function(node)
    local kit = rti.init(node)
    if node.id == 1 then kit.mcast:create("g") end
    kit.mcast:barrier()
    local group = kit.mcast:find("g")
    if node.id == 2 then
      for i = 1, 200 do
        sent = i
        group:send(tostring(i))
        sim.sleep(20 * us)
      end
    elseif node.id == 3 then
      for i, log in ipairs(logs) do
        sim.sleep(500 * us)
        group:subscribe(function(message) log[#log + 1] = tonumber(message) end)
        firm[i] = sent + 1
      end
      kit:tick_until(function() return logs[2][#logs[2]] == 200 end)
    end
  end)
  assert(m:counters().dropped > 0, "nothing was retransmitted")
  for i, log in ipairs(logs) do
    assert(log[1] > 1 and log[1] <= firm[i], "the first message is wrong")
    for k, number in ipairs(log) do expect.equal(number, log[1] + k - 1) end
  end
end)

test("leaving with a message on its way: it is counted, with the reason", function()
  local a, b = kits(2)
  local out, group = a.mcast:create("g"), b.mcast:find("g")
  local subscription = group:subscribe(error)
  expect.equal(out:send("late"), 1)
  assert(group:unsubscribe(subscription))
  settle(b)
  expect.equal({ b.mcast:counters().unsubscribed, b.mcast:counters().delivered, out:send("later") }, { 1, 0, 0 })
end)

test("nobody leaves a barrier before the last arrives", function()
  local left = machine.loggp { nodes = 11, latency = 10 * us, bandwidth = 100 * MB }:spmd(function(node)
    local kit = rti.init(node, { fanout = 3 })
    if node.id == 7 then
      sim.sleep(5 * ms)
    else
      expect.equal({ kit.mcast:barrier { timeout = 1 * ms } }, { nil, "timeout" })
    end
    assert(kit.mcast:barrier())
    return sim.now()
  end)
  for _, time in ipairs(left) do assert(time > 5 * ms and time < 5.1 * ms) end
end)

test("a barrier that one node skips names it", function()
  expect.error(function()
    machine.loggp { nodes = 3, latency = 10 * us, bandwidth = 100 * MB }:spmd(function(node)
      if node.id < 3 then rti.init(node).mcast:barrier() end
    end)
  end, "barrier 1 %(no word yet from node3%)")
end)
