-- What RTI-Kit promises under any schedule.

local phold = require "lib.phold"

for name, build in pairs(require "machines") do
  for _, algorithm in ipairs { "tree", "butterfly" } do
    test("overlapping " .. algorithm .. " rounds are safe on " .. name, function()
      local m = build(3)
      m:spmd(function(node)
        local kit, least, bounds = rti.init(node, { algorithm = algorithm }), 10, {}
        local function done(bound) bounds[#bounds + 1] = bound end
        local event = kit.fm:register("event", function(message)
          local stamp, tag = string.unpack("dd", message:read())
          least = math.min(least, stamp)
          kit.tm:received(stamp, tag)
        end)
        kit.tm:on_start(function() return least, done end)
        if node.id == 2 then
          kit.fm:send(m.nodes[3], event, string.pack("dd", 5, kit.tm:tag()))
          kit.tm:sent(1)
        elseif node.id == 1 then
          kit.tm:start(least, done)
          kit.tm:start(least, done)
        end
        kit:tick_until(function() return #bounds == 2 end)
        kit.mcast:barrier()
        expect.equal(bounds, { 5, 5 })
      end)
    end)
  end

  test("members that come and go hear an unbroken run of messages on " .. name, function()
    build(3):spmd(function(node)
      local kit, heard = rti.init(node), {}
      local group = kit.mcast:create("news") or kit.mcast:find("news")
      local subscription = group:subscribe(function(message, serial, from)
        expect.equal({ message, serial }, { from.name, (heard[from.id] or serial - 1) + 1 })
        heard[from.id] = serial
      end)
      for serial = 1, 3 do group:send(node.name, serial) end
      if node.id == 3 then assert(group:unsubscribe(subscription)) end
      kit.mcast:barrier()
      expect.equal(group:send(node.name, 4), 2)
      kit:tick_until(function() return node.id == 3 or heard[1] == 4 and heard[2] == 4 and heard[3] == 4 end)
      kit.mcast:barrier()
    end)
  end)

  for _, lookahead in ipairs { 0, 0.5 } do
    test("federates with a lookahead of " .. lookahead .. " give the sequential run on " .. name, function()
      local model = { processes = 3, population = 1, lookahead = lookahead, until_time = 2 }
      expect.equal((phold.parallel(build(3), 3, model)), phold.sequential(model))
    end)
  end
end

for name, build in pairs(require "machines") do
  test("a star holds a stepper back for what a sleeper will pass on, on " .. name, function()
    local got = build(4):spmd(function(node)
      local fed, heard = rti.federate(node, { algorithm = "star", lookahead = 1, subscribe = { "to" .. node.id } }), {}
      if node.id == 2 then fed:send("to3", 2) end
      if node.id == 3 then fed:send("to4", fed:next_event() + 1) end
      for time = 4, node.id == 3 and 0 or 8, 4 do
        for _, event in ipairs(select(2, fed:advance(time))) do heard[#heard + 1] = { time, event.time } end
      end
      fed:resign()
      return heard
    end)
    expect.equal(got, { {}, {}, {}, { { 4, 3 } } })
  end)
end

local function outliveTheNameServer(name, build, algorithm)
  test("a parallel federate and its neighbour outlive the name server" .. (algorithm and " of a star" or "") .. " on " .. name, function()
    local m, got = build(3), {}
    local n = m.nodes
    local federates = { doomed = n[1], pair = { n[2], n[3] }, single = n[3] }
    for _, part in ipairs { { 1, "doomed" }, { 2, "pair" }, { 3, "pair" }, { 3, "single" } } do
      local node = n[part[1]]
      node:spawn(function()
        local fed = rti.federate(node, {
          federates = federates, name = part[2], lookahead = 2, subscribe = { "t" }, survive = true, algorithm = algorithm,
        })
        if node.id == 1 then node:crash() end
        fed:send("t", 2)
        fed:set_lookahead(1)
        fed:subscribe("u")
        local _, events = fed:advance(2)
        fed:send("u", 3)
        local _, later = fed:next_event()
        got[#got + 1] = { #events, #later, fed:evicted() }
        fed:resign()
      end)
    end
    sim.run()
    local want = { 3, 3, { "doomed" } }
    expect.equal(got, { want, want, want })
  end)
end

for name, build in pairs(require "machines") do
  outliveTheNameServer(name, build)
  outliveTheNameServer(name, build, "star")
end
