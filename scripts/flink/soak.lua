-- FLink's soak test on the bare cards: random lengths and addresses within the rules, with every byte checked
local p = params {
  mode = { default = { "ring", "master_slave" }, choices = { "ring", "master_slave" }, help = "the modes to test" },
  nodes = { default = 4, type = "integer", min = 2, max = 64, help = "PCs, which join the ring one by one" },
  packets = { default = 200, type = "integer", min = 1, help = "packets from each PC, for each number of active PCs" },
}

local noisy = ("\0\0\255\255"):rep(4096) -- every data wire switches on every link word

-- A broadcast goes to all of a master's slaves. Anything else goes to one random node that the mode allows.
local function pick_targets(random, mode, me, active)
  if mode == "master_slave" and me > 1 then return "LWR", { 1 } end
  local others = {}
  for id = 1, active do others[#others + 1] = id ~= me and id or nil end
  if mode == "master_slave" and random:chance(0.5) then return "GWR", others end
  return "LWR", { random:choice(others) }
end

local function soak(m, mode, active, count)
  local unanswered, answers, daemons = {}, {}, {} -- unanswered[from][to] is the packet that awaits its TOK
  for id = 1, active do
    local node, card, random = m.nodes[id], m.nodes[id].card, sim.random("soak" .. id)
    local owed = sim.chan(active)
    unanswered[id], answers[id] = {}, sim.chan(active)
    daemons[#daemons + 1] = node:spawn({ daemon = true }, function() -- "receive before sending": this never sends
      while true do
        local frame = card:recv()
        if frame.type == "TOK" then
          answers[id]:send(frame.from)
        else
          count.packets, count.bytes = count.packets + 1, count.bytes + #frame.data
          if frame.data ~= unanswered[frame.from][id] then count.errors = count.errors + 1 end
          owed:send(frame.from)
        end
      end
    end)
    daemons[#daemons + 1] = node:spawn({ daemon = true }, function()
      while true do card:send { type = "TOK", to = owed:recv() } end
    end)
    node:spawn(function()
      local function await(to)
        while unanswered[id][to] do unanswered[id][answers[id]:recv()] = nil end
      end
      for serial = 1, p.packets do
        local type, targets = pick_targets(random, mode, id, active)
        local data = string.pack("<I4", serial) .. noisy:sub(1, 4 * random:int(0, card.max_packet / 4 - 1))
        for _, to in ipairs(targets) do
          await(to)
          unanswered[id][to] = data
        end
        card:send { type = type, to = type == "LWR" and targets[1] or nil, data = data }
      end
      for to = 1, active do await(to) end
    end)
  end
  sim.run()
  for _, daemon in ipairs(daemons) do daemon:kill() end
end

for _, mode in ipairs(p.mode) do
  sim.reset()
  local m = machine.flink { nodes = p.nodes, mode = mode, open = false }
  m.nodes[1].card:open()
  for active = 2, p.nodes do
    m.nodes[active].card:open()
    local start, count = sim.now(), { packets = 0, bytes = 0, errors = 0 }
    soak(m, mode, active, count)
    result {
      mode = mode, active = active, max_packet_bytes = m.nodes[1].card.max_packet, packets = count.packets,
      mb_per_s = count.bytes / (sim.now() - start) / MB, data_errors = count.errors, ring_clears = m.clears,
    }
  end
end
