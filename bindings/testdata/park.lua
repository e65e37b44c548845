-- A crowd that sleeps in every kind of place, while its members inspect, change and kill each other.
-- Under pcall a process cannot park, so protected=true must print the same.
local p = params { protected = false }
local random, crowd, gate, shared = sim.random("crowd"), {}, sim.chan(), 0
local m = machine.loggp { nodes = 2, latency = us, bandwidth = GB }

local function nap() return sim.sleep(random:int(0, 30) * us) end
local function dive(depth)
  if depth == 0 then return select("#", nap()) end
  return 1 + dive(depth - 1)
end
local lazy = setmetatable({}, { __index = function() return dive(1) end, __call = function() return dive(1) end })

local deeds = {
  nap, nap, nap,
  function() return dive(random:int(0, 20)) end,
  function() return sim.sleep_until(sim.now() + random:int(0, 9) * us) end,
  function() return lazy.field + lazy() end,
  function() for _ in nap do end end,
  function() for _ in sim.sleep, us do end end,
  function() table.sort({ 2, 1 }, function(a, b) return nap() or a < b end) end,
  function() return coroutine.wrap(dive)(2) end,
  function() return (pcall(function() error(dive(1)) end)) end,
  function() return gate:send(shared, { timeout = 5 * us }) end,
  function() return gate:recv { timeout = 5 * us } end,
  function(...)
    local first, second = sim.sleep(us)
    return first, second, ...
  end,
  function()
    local lines = 0
    debug.sethook(function() lines = lines + 1 end, "crl")
    nap()
    debug.sethook()
    return lines
  end,
  function()
    local other = random:choice(crowd)
    local calls = other:stack()
    if other.state == "waiting" then other:eval("bonus = bonus + 1; spy = function() return turn end") end
    if random:chance(0.3) then other:kill() end
    return other.state, #calls, calls[1] and calls[1].line, #other:stack(), spy and spy() -- luacheck: globals spy
  end,
}

local function live(id)
  local bonus = 0
  for turn = 1, 6 do
    shared = shared + 1
    print(id, turn, sim.now_ps(), sim.events(), shared, bonus, deeds[random:int(1, #deeds)](id))
    sim.sleep(20 * us)
  end
  return id, bonus
end

for id = 1, 600 do
  local call = p.protected and { pcall, live, id } or { live, id }
  crowd[id] = id % 10 == 0 and m.nodes[1]:spawn(unpack(call)) or sim.spawn(unpack(call))
end
for _, process in ipairs(crowd) do
  local results = { process:join() }
  print(unpack(results, results[1] == true and 2 or 1, #results))
end
