-- A crowd of readers on T9000s, several to a channel, while messages are withdrawn, readers killed and nodes stalled.
-- Under pcall a process cannot park, so protected=true must print the same.
local p = params { protected = false }
local random, m, channels, readers = sim.random("readers"), machine.clos { nodes = 16 }, {}, {}

local function dive(depth, channel)
  if depth == 0 then return channel:recv() end
  return (dive(depth - 1, channel))
end

local ways = {
  function(channel) return channel:recv() end,
  function(channel) return select("#", channel:recv()) end,
  function(channel) channel:recv() end,
  function(channel) return dive(random:int(0, 12), channel) end,
  function(channel) return channel:recv { timeout = 300 * us } end,
  function(channel) return select(2, sim.alt { channel }) end,
}

local function read(id, channel)
  for turn = 1, 3 do
    local way = ways[turn == 1 and random:int(1, 4) or random:int(1, #ways)]
    print(id, turn, way(channel), sim.now_ps(), sim.events())
  end
end

local function write(id, channel)
  sim.sleep(500 * us)
  for _ = 1, 5 do
    sim.sleep(random:int(0, 900) * us)
    local text = string.rep(id .. " ", random:int(0, 20))
    print(id, channel:send(text, { timeout = random:int(5, 200) * us }))
  end
end

for id = 1, 200 do
  local from, to = random:choice(m.nodes), random:choice(m.nodes)
  channels[id] = m:channel(from, to)
  for _ = 1, 3 do
    local options = { daemon = true, priority = random:choice { "low", "high" } }
    local call = p.protected and { pcall, read, id, channels[id] } or { read, id, channels[id] }
    local hosted = random:chance(0.9) -- the others visit the node
    readers[#readers + 1] = hosted and to:spawn(options, unpack(call)) or sim.spawn(options, unpack(call))
  end
  from:spawn(write, id, channels[id])
end

for _ = 1, 150 do
  sim.sleep(random:int(1, 40) * us)
  local reader, node = random:choice(readers), random:choice(m.nodes)
  local calls = reader:stack()
  print(reader.state, calls[1] and calls[1].line)
  reader:kill()
  if random:chance(0.1) then
    node:stall()
    sim.sleep(30 * us)
    node:restore()
  end
end
sim.run()
print(m:explain())
