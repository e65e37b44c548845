-- PHOLD, the usual benchmark of parallel simulation: a fixed population of events hops between
-- logical processes. Each draws from its own generator, so one event out of order changes the rest.

local phold = {}

---@class PholdModel
---@field processes integer logical processes
---@field population integer events that each starts with
---@field lookahead number the least delay of a hop, from 0 to 1; the mean is always 1
---@field until_time number the logical time at which it ends
---@field work number? processor seconds for each event

--- Returns a function that handles an event at a process and gives the next one's process and time.
---@param model PholdModel
---@return fun(process: integer, time: number): integer, number
local function hopper(model)
  local states = {}
  local function draw(process)
    states[process] = (states[process] or process * 2654435761 % 2147483646 + 1) * 48271 % 2147483647
    return states[process] / 2147483647
  end
  return function(process, time)
    local to = math.floor(draw(process) * model.processes) + 1
    return to, time + model.lookahead - math.log(draw(process)) * (1 - model.lookahead)
  end
end

--- Runs the model in one loop, with no machine and no federates.
---@param model PholdModel
---@return number[][] log the times of each process's events
function phold.sequential(model)
  local hop, log, pending = hopper(model), {}, {} -- pending is sorted, latest first
  local function schedule(process, time)
    if time > model.until_time then return end
    local low, high = 1, #pending + 1
    while low < high do
      local middle = math.floor((low + high) / 2)
      if pending[middle].time > time then low = middle + 1 else high = middle end
    end
    table.insert(pending, low, { process = process, time = time })
  end
  for process = 1, model.processes do
    log[process] = {}
    for _ = 1, model.population do schedule(hop(process, 0)) end
  end
  while #pending > 0 do
    local event = table.remove(pending)
    table.insert(log[event.process], event.time)
    schedule(hop(event.process, event.time))
  end
  return log
end

--- Runs the model on the first nodes of a machine. The others join and resign at once.
---@param m machine
---@param federates integer
---@param model PholdModel
---@param options table? more options for rti.federate
---@return number[][] log the times of each process's events
---@return number seconds from the first federate's start to the last one's end
---@return integer rounds of LBTS
function phold.parallel(m, federates, model, options)
  if federates > #m.nodes then error("there are more federates than nodes", 0) end
  local parts = m:spmd(function(node)
    local settings = { lookahead = model.lookahead, subscribe = { "to" .. node.id } }
    for name, value in pairs(options or {}) do settings[name] = value end
    local fed, hop = rti.federate(node, settings), hopper(model)
    if node.id > federates then
      fed:resign()
      return
    end
    local log, began = {}, sim.now()
    local function schedule(process, time)
      if time <= model.until_time then fed:send("to" .. (process - 1) % federates + 1, time, tostring(process)) end
    end
    for process = node.id, model.processes, federates do
      log[process] = {}
      for _ = 1, model.population do schedule(hop(process, 0)) end
    end
    repeat
      local time, events = fed:next_event(model.until_time)
      for _, event in ipairs(events) do
        local process = tonumber(event.data)
        table.insert(log[process], time)
        node:compute(model.work or 0)
        schedule(hop(process, time))
      end
    until time == model.until_time
    fed:resign()
    return { log = log, began = began, ended = sim.now(), rounds = fed:counters().rounds }
  end)
  local log, began, ended, rounds = {}, math.huge, 0, 0
  for _, part in ipairs(parts) do
    for process, times in pairs(part.log) do log[process] = times end
    began, ended, rounds = math.min(began, part.began), math.max(ended, part.ended), math.max(rounds, part.rounds)
  end
  return log, ended - began, rounds
end

return phold
