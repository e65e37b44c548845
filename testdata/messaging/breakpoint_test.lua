-- Stops on messages, faults and drops, on every machine.

for _, entry in ipairs(require "machines") do
  local name, build = entry[1], entry[2]

  test(name .. ": a run stops when a message that matches has arrived", function()
    local m, got = build(), {}
    local a, b = m.nodes[1], m.nodes[2]
    local channel = m:channel(a, b)
    a:spawn(function()
      for _, text in ipairs { "one", "three", "two" } do a:send(b, text) end
      channel:send("seven")
    end)
    b:spawn(function()
      for _ = 1, 3 do got[b:recv()] = true end
      got[channel:recv()] = true
    end)
    sim.breakpoint("message", "size == 5 and to.id == 2")
    for _, wanted in ipairs { { "three", "script" }, { "seven", "channel" } } do
      expect.equal(sim.run(), "stopped")
      local stop = sim.stopped()
      expect.equal({ stop.reason, stop.from, stop.to, stop.message, stop.via }, { "message", a, b, wanted[1], wanted[2] })
      assert(not got[wanted[1]] and stop.sent < stop.time)
    end
    expect.equal({ sim.run(), got.seven }, { "done", true })
  end)

  test(name .. ": a run stops at a fault, and hears of every drop that is counted", function()
    local m = build()
    local a, b = m.nodes[1], m.nodes[2]
    a:spawn({ daemon = true }, function() while true do a:send(b, blob(4000)) end end)
    b:spawn({ daemon = true }, function() while true do b:recv() end end)
    sim.spawn(function()
      repeat sim.sleep(3 * us) until sim.now() > 200 * us and m:counters().in_flight > 0
      for _, link in ipairs(m.links) do link:fail() end
      sim.sleep(2 * ms)
      for _, link in ipairs(m.links) do link:restore() end
      sim.sleep(2 * ms)
    end)
    local heard, stops = {}, { fault = 0, drop = 0 }
    rawset(_G, "hear", function(cause, packets)
      heard[cause] = (heard[cause] or 0) + packets
      return true
    end)
    sim.breakpoint("fault", ("part == %q"):format(m.links[1].name))
    sim.breakpoint("drop", "hear(cause, packets)")
    while sim.run() == "stopped" do
      local stop = sim.stopped()
      assert(stop.part ~= "")
      stops[stop.reason] = stops[stop.reason] + 1
    end
    expect.equal(heard, m:counters().drops)
    assert(stops.fault == 1 and stops.drop > 0)
  end)
end
