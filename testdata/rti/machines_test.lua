-- The same protocols on every kind of machine.

local phold = require "lib.phold"

local machines = {
  clos = function(nodes) return machine.clos { nodes = nodes } end,
  flink = function(nodes) return machine.flink { nodes = nodes } end,
  loggp = function(nodes)
    return machine.loggp { nodes = nodes, latency = 10 * us, bandwidth = 100 * MB, jitter = 200 * us }
  end,
  ["roce with spray and two rails"] = function(nodes)
    return machine.clos { nodes = nodes, profile = "roce", routing = "spray", networks = 2 }
  end,
  ["fluid infiniband"] = function(nodes) return machine.clos { nodes = nodes, profile = "infiniband", detail = "fluid" } end,
}

local model = { processes = 64, population = 1, lookahead = 0.5, until_time = 3, work = 10 * us }
local wanted = phold.sequential(model)

for name, build in pairs(machines) do
  test("groups, a round, and large sends before any tick, on " .. name, function()
    local m = build(3)
    local results = m:spmd(function(node)
      local kit, heard, lbts = rti.init(node), {}, nil
      local function done(value) lbts = value end
      kit.tm:on_start(function() return 100 + node.id, done end)
      if node.id == 2 then kit.mcast:create("news") end
      kit.mcast:barrier()
      local group = kit.mcast:find("news")
      for _ = 1, 2 do group:subscribe(function(message, kind) heard[kind] = (heard[kind] or 0) + #message end) end
      kit.mcast:barrier()
      expect.equal(group:send(string.rep("x", 70000), node.id), 3)
      if node.id == 3 then kit.tm:start(103, done) end
      kit:tick_until(function() return lbts and heard[1] and heard[2] and heard[3] end)
      kit.mcast:barrier()
      return { lbts, heard }
    end)
    for _, got in ipairs(results) do expect.equal(got, { 101, { 140000, 140000, 140000 } }) end
  end)

  for _, federates in ipairs { 1, 2, 3, 64 } do
    test(("PHOLD with %d federates on %s is the sequential run"):format(federates, name), function()
      expect.equal((phold.parallel(build(federates), federates, model)), wanted)
    end)
  end
end

-- Each is built with room for the federates. Its other nodes resign at once.
local function square(nodes) return nodes > 9 and { 8, 8 } or { 3, 3 } end
local others = {
  switch = function(nodes) return machine.switch { nodes = nodes, ports = 64 } end,
  gpmimd = function(nodes) return machine.gpmimd { boards = math.ceil(nodes / 8) } end,
  grid = function(nodes) return machine.grid { shape = square(nodes) } end,
  torus = function(nodes) return machine.torus { shape = square(nodes) } end,
  hypercube = function(nodes) return machine.hypercube { dimensions = nodes > 4 and 6 or 2 } end,
  spacewire = function(nodes) return machine.clos { nodes = nodes, profile = "spacewire" } end,
  ["a grid with no switches"] = function(nodes) return machine.grid { shape = square(nodes), per_switch = 0 } end,
  ["a universal Clos"] = function(nodes) return machine.clos { nodes = nodes, per_switch = 8, routing = "universal" } end,
  ["a Clos by its costs"] = function(nodes) return machine.clos { nodes = nodes, profile = "myrinet" } end,
  ["a master/slave FLink"] = function(nodes) return machine.flink { nodes = math.max(nodes, 2), mode = "master_slave" } end,
  ["an FLink with a token"] = function(nodes) return machine.flink { nodes = math.max(nodes, 2), token = true } end,
}

for name, build in pairs(others) do
  for _, federates in ipairs(os.getenv("WEFT_LONG") and { 1, 2, 3, 64 } or { 3 }) do
    test(("PHOLD with %d federates on %s is the sequential run"):format(federates, name), function()
      expect.equal((phold.parallel(build(federates), federates, model)), wanted)
    end)
  end
end

test("PHOLD on a plain cable is the sequential run", function()
  for federates = 1, 2 do expect.equal((phold.parallel(machine.direct {}, federates, model)), wanted) end
end)

-- The contract, with each machine in place of whichever it asks for.
local contract = debug.getinfo(1, "S").source:match("^@?(.-)[^/\\]*$") .. "../contract/rti_test.lua"
for name, build in pairs(machines) do
  local function instead(options) return build(options.nodes) end
  local globals = {
    machine = setmetatable({}, { __index = function() return instead end }),
    test = function(title, body) test(title .. ", on " .. name, body) end,
  }
  setfenv(assert(loadfile(contract)), setmetatable(globals, { __index = _G }))()
end

test("PHOLD with zero lookahead, and with the butterfly", function()
  local exact = { processes = 8, population = 2, lookahead = 0, until_time = 5 }
  for _, algorithm in ipairs { "tree", "butterfly" } do
    expect.equal((phold.parallel(machines.loggp(3), 3, exact, { algorithm = algorithm })), phold.sequential(exact))
  end
end)
