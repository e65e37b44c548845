-- The time and messages of one LBTS round, against nodes, fan-out and machine

local machines = require "lib.machines"
local p = machines.params("clos", {
  nodes = { default = { 2, 8, 32 }, type = "integer", min = 1, help = "machine sizes; a topology file has its own",
    unused = machines.with_topology },
  fanout = { default = { 2, 4, 8 }, type = "integer", min = 1, help = "fan-outs of the tree" },
  butterfly = { default = true, help = "also run the butterfly" },
  compare = { default = { "flink", "myrinet" }, help = "other machines to run, unless a topology or a profile is given",
    unused = machines.with_own_machine },
})

local function measure(choice, nodes, algorithm, fanout)
  sim.reset()
  local m, messages, took = machines.build(choice, nodes), 0, 0
  local parts = m:spmd(function(node)
    local kit, finished = rti.init(node, { libraries = { "tm" }, algorithm = algorithm, fanout = fanout }), nil
    local function done() finished = sim.now() end
    kit.tm:on_start(function() return node.id, done end)
    if node.id == 1 then kit.tm:start(node.id, done) end
    kit:tick_until(function() return finished end)
    return { finished = finished, messages = kit.tm:counters().messages }
  end)
  for _, part in ipairs(parts) do messages, took = messages + part.messages, math.max(took, part.finished) end
  result {
    machine = p.topology or p.profile or choice.machine, nodes = #m.nodes, algorithm = algorithm, fanout = fanout,
    messages = messages, round_us = took / us,
  }
end

local choices = { p }
for _, name in ipairs((p.topology or p.profile) and {} or p.compare) do
  if name ~= p.machine then choices[#choices + 1] = { machine = name } end
end
for _, choice in ipairs(choices) do
  for _, nodes in ipairs(p.topology and { 1 } or p.nodes) do
    for _, fanout in ipairs(p.fanout) do measure(choice, nodes, "tree", fanout) end
    if p.butterfly then measure(choice, nodes, "butterfly", 2) end
  end
end
plot.lines { x = "nodes", y = "round_us", by = { "machine", "algorithm", "fanout" }, log_x = true, log_y = true }
