-- Mistakes and losses that must never pass in silence.

test("ten messages are seven delivered, one lost and two in flight", function()
  local m = machine.switch { nodes = 11 }
  local function send(id) m.nodes[id]:send(m.nodes[11], "word") end
  for id = 1, 7 do send(id) end
  sim.sleep(1 * ms)
  m.nodes[8].links[1]:set_rate(1 * KB)
  send(8)
  sim.sleep(1 * ms)
  m.nodes[8].links[1]:fail()
  for id = 9, 10 do
    m.nodes[id].links[1]:set_rate(1 * KB)
    send(id)
  end
  sim.sleep(1 * ms)
  local count = m:counters()
  expect.equal({ count.injected - count.control, count.delivered - count.control, count.dropped, count.in_flight }, { 10, 7, 1, 2 })
  expect.equal(count.control, 7) -- the acknowledges
end)

test("a rate or delay that the clock cannot hold is refused at the call", function()
  for _, m in ipairs { machine.direct {}, machine.flink { nodes = 2 }, machine.loggp { nodes = 2, profile = "sgi" } } do
    for _, rate in ipairs { 0, -1, 0 / 0 } do expect.error(function() m.links[1]:set_rate(rate) end, "rate") end
    expect.error(function() m.links[1]:set_rate(1e15) end, "1 ps")
  end
  expect.error(function() machine.direct { link_rate = 1e15 } end, "1 ps")
  expect.error(function() machine.direct { cable_delay = 0.1 * ps } end, "1 ps")
end)

test("a misspelt link option is an error with its place and the nearest name", function()
  expect.error(function() machine.switch { nodes = 2, link_rte = 1 } end, 'accounts_test.lua:%d+: .*"link_rte".*"link_rate"')
  expect.error(function() machine.switch { nodes = 2, per_node = { { clok = 1 } } } end, 'per_node%[1%].*"clok".*"clock"')
end)

test("a misspelt node or group is refused at the call", function()
  local m = machine.switch { nodes = 2 }
  expect.error(function() m.nodes[1]:send(m:node("nod2"), "a") end, '"nod2".*"node2"')
  expect.equal({ rti.init(m.nodes[1]).mcast:find("nws") }, { nil, "no_group" })
end)

test("sizes past a limit are refused", function()
  local function nest(open, close) return open:rep(1e5) .. close:rep(1e5) end
  local function recurse() return 1 + recurse() end
  expect.error(function() machine.clos { nodes = 1e9 } end, "65536")
  expect.error(function() machine.loggp { nodes = 1e9, profile = "sgi" } end, "65536")
  expect.error(function() blob(2 ^ 41) end, "1024 GiB")
  expect.error(function() return ("ab"):rep(2 ^ 40) end, "512 MiB")
  expect.error(recurse, "stack overflow")
  expect.error(function() json.decode(nest("[", "]")) end, "line 1: nested more than 200 deep")
  expect.error(function() assert(loadstring(nest("do ", " end"))) end, "too many syntax levels")
  expect.error(function() assert(loadstring("return " .. nest("{", "}"))) end, "too complex")
end)
