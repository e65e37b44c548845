-- FM-Lib and MB-Lib.

local function pair() return machine.loggp { nodes = 2, latency = 10 * us, bandwidth = 100 * MB, jitter = 50 * us } end
local function other(node) return node.machine.nodes[3 - node.id] end
local alone = { libraries = {} }

test("pieces are read back however they were written, and messages keep their order", function()
  local logs = pair():spmd(function(node)
    local fm, log = rti.init(node, alone).fm, {}
    local first = fm:register("first", function(message, from)
      log[#log + 1] = { #message, message:read(4), message:read(), from.id }
      expect.error(function() message:read(1) end, "has 0 left")
    end)
    local second = fm:register("second", function(message)
      log[#log + 1] = { message:read(), message:read().value }
    end)
    expect.equal({ first, second }, { 0, 1 })
    local stream = fm:begin(other(node), first)
    stream:write("ab"):write("c", "", "def"):finish()
    expect.error(function() stream:write("g") end, "already been sent")
    fm:send(other(node), second, "head", blob(1 * KiB, 42))
    expect.error(function() fm:send(other(node), second, blob(1), "tail") end, "last piece")
    while #log < 2 do fm:extract() end
    return log
  end)
  expect.equal(logs[1], { { 6, "abcd", "ef", 2 }, { "head", 42 } })
end)

test("nodes that all send before they receive finish at any size", function()
  for _, size in ipairs { 0, 64 * KiB - 5, 64 * KiB + 1, 10 * MiB } do
    local totals = pair():spmd(function(node)
      local kit, count, total = rti.init(node, alone), 0, 0
      local handler = kit.fm:register("count", function(message) count, total = count + 1, total + #message end)
      for _ = 1, 5 do kit.fm:send(other(node), handler, blob(size)) end
      kit:tick_until(function() return count == 5 end)
      return total
    end)
    expect.equal(totals, { 5 * size, 5 * size })
  end
end)

test("handlers run only in a tick, and a loop of ticks lets time pass", function()
  local node = pair().nodes[1]
  local kit, heard = rti.init(node, { poll = 2 * us }), 0
  kit.fm:send(node, kit.fm:register("self", function() heard = heard + 1 end))
  sim.sleep(1 * ms)
  expect.equal(heard, 0)
  expect.equal({ kit:tick(), heard }, { 1, 1 })
  for _ = 1, 10 do expect.equal(kit:tick(), 0) end
  expect.equal(sim.now_ps(), 1020e6)
  expect.equal({ kit:tick_until(function() end, { timeout = 1 * ms }) }, { nil, "timeout" })
  assert(rti.init(node) == kit)
end)

test("a served kit runs handlers after its script has ended", function()
  local m, echoed = pair(), nil
  m:spmd(function(node)
    local kit, handler = rti.init(node), nil
    handler = kit.fm:register("echo", function(message, from)
      if node.id == 2 then kit.fm:send(from, handler, message:read()) else echoed = message:read() end
    end)
    if node.id == 2 then return kit:serve() end
    sim.sleep(1 * ms)
    kit.fm:send(other(node), handler, "hello")
    kit:tick_until(function() return echoed end)
  end)
  expect.equal(echoed, "hello")
end)

local function disagree(set_up)
  return function()
    pair():spmd(function(node)
      local kit = set_up(node)
      kit:tick_until(function() end)
    end)
  end
end

test("handlers registered in another order are an error that names them", function()
  expect.error(disagree(function(node)
    local kit, names = rti.init(node, alone), { "ping", "pong" }
    kit.fm:register(names[node.id], print)
    kit.fm:register(names[3 - node.id], print)
    if node.id == 1 then kit.fm:send(other(node), 0) end
    return kit
  end), 'node1 sent to its handler 0, "ping", which is number 1 on node2, but handler 0 on node2 is another, "pong"')
end)

test("a handler that one node lacks is an error", function()
  expect.error(disagree(function(node)
    local kit = rti.init(node, alone)
    if node.id == 1 then kit.fm:send(other(node), kit.fm:register("ping", print)) end
    return kit
  end), "node2 has registered no handler 0")
end)

test("kits with different options are an error", function()
  expect.error(disagree(function(node)
    local kit = rti.init(node, { fanout = 1 + node.id })
    kit.mcast:barrier()
    return kit
  end), "disagree.*fanout 2")
end)

test("a script cannot reach the libraries' handlers, or another node's kit", function()
  local m = pair()
  local kit = rti.init(m.nodes[1])
  expect.error(function() kit.fm:send(m.nodes[2], 0) end, "not the number of a handler")
  expect.error(function() rti.init(m.nodes[1], { fanout = 3 }) end, "already has a kit")
  m.nodes[2]:spawn(function() kit:tick() end)
  expect.error(sim.run, "cannot act for node1")
end)

test("a pool runs empty, and catches each misuse", function()
  local pool, another = rti.pool(2, "8B"), rti.pool(1, 8)
  local a, b = pool:get(), pool:get()
  expect.equal({ pool:get() }, { nil, "empty" })
  a:write("12345678")
  expect.equal({ a:read(), b:read(), a.size, pool.available }, { "12345678", "", 8, 0 })
  expect.error(function() a:write("123456789") end, "9 bytes does not fit a buffer of 8")
  expect.error(function() another:free(a) end, "another pool")
  pool:free(a)
  expect.equal(pool:get():read(), "")
  expect.error(function() pool:free(a) end, "already been freed")
  expect.error(function() a:read() end, "already been freed")
  expect.error(function() rti.pool(0, 8) end, "from 1 to")
end)
