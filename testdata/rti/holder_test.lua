-- What federates are told when time stands still.

local function cluster(nodes)
  return machine.loggp { nodes = nodes, latency = 10 * us, bandwidth = 100 * MB }
end

for _, topology in ipairs { false, true } do
  -- A node that dies while it asks for a far time has the highest promise of all, and still stops the rounds.
  for how, die in pairs {
    idle = function(node) node:recv() end,
    crashed = function(node, fed) sim.after(1 * ms, function() node:crash() end) fed:advance(100) end,
  } do
    test("those who evict the holder evict only the " .. how .. " one" .. (topology and ", with a topology" or ""), function()
      for lag = 0, 15 * us, 5 * us do
        sim.reset()
        local m, seen = cluster(3), {}
        for i, node in ipairs(m.nodes) do
          node:spawn({ daemon = i == 3 }, function()
            local fed = rti.federate(node, { lookahead = 1, topology = topology, publish = { "t" }, subscribe = { "t" } })
            if i == 3 then return die(node, fed) end
            sim.sleep(2 * ms - sim.now())
            for time = 5, 10, 5 do
              while not fed:advance(time, { timeout = 5 * ms + i * lag }) do assert(fed:evict(fed:holder())) end
            end
            seen[i] = fed:evicted()
            fed:resign()
          end)
        end
        sim.run()
        expect.equal(seen, { { "node3" }, { "node3" } })
      end
    end)
  end
end

test("patience counts on every node of a parallel federate", function()
  for late = 1, 2 do
    sim.reset()
    local m = cluster(2)
    expect.error(function()
      m:spmd(function(node)
        local fed = rti.federate(node, { federates = { pair = m.nodes }, patience = node.id ~= late and 10 * ms or nil })
        for _ = 1, node.id == late and 100 or 0 do sim.sleep(1 * ms) end
        fed:advance(1)
      end)
    end, "no federate's logical time has moved for 10 ms")
    sim.reset()
  end
end)

test("a process that is killed is not said to have timed out, or only to wait", function()
  for moment, want in pairs { [1 * us] = "was killed in the call to join", [1 * ms] = "for time 1, and its process has ended" } do
    sim.reset()
    local m = cluster(2)
    local victim = m.nodes[2]:spawn(function() rti.federate(m.nodes[2], { lookahead = 1 }):advance(1) end)
    sim.after(moment, function() victim:kill() end)
    rti.federate(m.nodes[1], { lookahead = 1 })
    sim.sleep(2 * ms)
    assert(rti.status():find(want), rti.status())
  end
end)

test("the errors of a first try show the way", function()
  local m = cluster(2)
  local n = m.nodes
  expect.error(function() rti.federate(n[1], { federates = { n } }) end, "a list of nodes needs a name")
  expect.error(function() rti.federate(n[1]) end, "unless the option federates lists those that do")
  sim.reset()
  n = cluster(2).nodes
  local fed = rti.federate(n[2], { federates = { sea = n[2] } })
  expect.error(function() fed:evict(n[2]) end, 'that node is in %["sea"%]')
  expect.error(function() fed:lookahead(3) end, "set_lookahead changes it")
  for _, call in ipairs { fed.subscribe, fed.unsubscribe, fed.evict } do
    expect.error(function() call(fed, "a", "b") end, "takes one name")
  end
end)
