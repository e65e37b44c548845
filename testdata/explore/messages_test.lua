-- What the FLink driver, the T9000's channels and the other transports promise under any schedule.

local machines = {
  ["a token ring"] = function(nodes) return machine.flink { nodes = nodes, token = true } end,
  ["a master and slaves"] = function(nodes) return machine.flink { nodes = nodes, mode = "master_slave" } end,
  ["forwarding T9000s"] = function(nodes) return machine.grid { shape = { nodes }, per_switch = 0 } end,
}
for name, build in pairs(require "machines") do machines[name] = build end

local function text(node, serial) return (node.name .. serial):rep(serial == 2 and 60 or 1) end

local function all_to_all(m)
  m:spmd(function(node)
    for serial = 1, 3 do
      for _, to in ipairs(m.nodes) do
        if to ~= node then node:send(to, text(node, serial)) end
      end
    end
    local count = {}
    for _ = 1, 3 * (#m.nodes - 1) do
      local message, from = node:recv()
      count[from] = (count[from] or 0) + 1
      expect.equal(message, text(from, count[from]))
    end
  end)
end

for name, build in pairs(machines) do
  test("eager messages keep their bytes and order on " .. name, function() all_to_all(build(3)) end)

  test("timeouts and ALT neither lose nor double a channel's message on " .. name, function()
    local m, sent, received, senders = build(3), { {}, {} }, { {}, {} }, 2
    local inputs = { m:channel(m.nodes[1], m.nodes[3]), m:channel(m.nodes[2], m.nodes[3]), timeout = 40 * us }
    for id = 1, 2 do
      m.nodes[id]:spawn(function()
        for serial, patience in ipairs { 20 * us, 100 * us, 30 * us, math.huge } do
          local message = text(m.nodes[id], serial)
          if inputs[id]:send(message, { timeout = patience }) then table.insert(sent[id], message) end
        end
        senders = senders - 1
      end)
    end
    m.nodes[3]:spawn(function()
      while senders > 0 do
        local id, message = sim.alt(inputs)
        if id then table.insert(received[id], message) end
      end
    end)
    expect.equal(sim.run(1), "done")
    expect.equal(received, sent)
  end)
end

test("the FLink driver loses nothing to a pulled cable", function()
  local m = machines.flink(3)
  sim.after(15 * us, m.links[2].fail, m.links[2])
  sim.after(60 * us, m.links[2].restore, m.links[2])
  all_to_all(m)
end)
