-- What the experiments on the thesis's future work share (thesis 5.6, Table 5.8).
local trigger = require "lib.trigger"
local future = {}

---Declares a script's parameters, with `nodes` and `duration` added after its own.
---@param declarations table as for params
---@param duration? string the default duration
---@return table values
function future.params(declarations, duration)
  declarations.nodes = { default = 32, type = "integer", min = 16, max = 224, help = "half are buffers, and half feature extractors" }
  declarations.duration = { default = duration or "6ms", min = "10us", help = "how long to measure each run" }
  return params(declarations)
end

---Builds a machine in a new world.
---@param kind string the name of a constructor
---@param options table
---@return machine
function future.build(kind, options)
  sim.reset { seed = sim.seed() }
  return machine[kind](options)
end

---Builds a Clos in the proportions of the GPMIMD machine: half as many links to the centre as to the nodes.
---@param nodes integer
---@param options table more options for machine.clos
---@return machine
function future.clos(nodes, options)
  options.nodes, options.per_switch, options.uplinks = nodes, 8, options.uplinks or 4
  return future.build("clos", options)
end

---Runs level-2 traffic flat out from the first half of a machine to the second, and returns the bytes sent in a second.
---It counts packets, since a short run ends with much of its traffic in unfinished messages.
---@param m machine
---@param o {duration: number, feature_size: integer?, packet_size: integer?, ceiling: number?} ceiling is a rate that cannot be reached
---@return number
function future.level2(m, o)
  local buffers, extractors, half, size = {}, {}, math.floor(#m.nodes / 2), o.feature_size or 600
  for i = 1, half do buffers[i], extractors[i] = m.nodes[i], m.nodes[half + i] end
  local links, settling, in_flight = buffers[1].links, o.duration / 2, 5
  -- The tables must outlast the run, even for a buffer that the random choice has favoured least.
  local ceiling = o.ceiling or half * #links * links[1].rate * 8 / 10
  local features = math.ceil(ceiling * (settling + o.duration) / size) + 3 * in_flight * #links * half
  local plan = { events = features, features = 1, feature_size = size, buffers_per_feature = 1, selection = "random" }
  trigger.play(buffers, extractors, trigger.level2_tables(plan, half, half), { virtual_links = in_flight, received = function() end })
  local function data_packets()
    local counters = m:counters()
    return counters.injected - counters.control
  end
  sim.sleep(settling)
  local before = data_packets()
  sim.sleep(o.duration)
  return (data_packets() - before) * size / math.ceil(size / (o.packet_size or 32)) / o.duration
end

---Saturates a machine with raw packets of 32 bytes, and returns the bytes that arrive in a second.
---@param m machine
---@param pattern string
---@param duration number
---@return number
function future.saturate(m, pattern, duration)
  return traffic.run { machine = m, pattern = pattern, packet = 32, load = 1, duration = duration, warmup = duration / 4 }.throughput
end

return future
