-- What every schedule shares: its processes, and how fragments leave the sources and become events in the destinations.
local detector, Meter = require "lib.event_builder.detector", require "lib.event_builder.meter"

---@class BuilderMessage some events, of which each source holds one fragment
---@field number integer that of its first trigger
---@field triggered number that trigger's time
---@field events integer
---@field sizes number[] by source
---@field started number? when its first fragment was asked for or sent
---@field missing integer the fragments that have not arrived
---@field destination integer? once a schedule has chosen it

---@class Building the options of event_builder.run, with the state of the run
---@field sources node[]
---@field destinations node[]
---@field ports table<string, {send: function, recv: function}> data, control to the sources, orders from a manager, and credits to it
---@field front {run: function, release: fun(source: integer, size: number), finish: fun(), busy: fun(): boolean}
---@field meter BuilderMeter
---@field send fun(source: integer, message: BuilderMessage) sends a source's fragment as an eager message
---@field release fun(source: integer, message: BuilderMessage) frees a fragment's room in its source
---@field arrive fun(source: integer, message: BuilderMessage, bytes: string|blob) takes in a fragment at its destination
---@field [string] any
local Building = {}
Building.__index = Building

Building.control_size = 16 -- bytes, as in the thesis's farm benchmarks

---What is done for each fragment is in closures, since a local is several times as quick to read as a field.
---@param run Building
local function add_fragment_steps(run)
  local sources, destinations, bytes_of, meter, complete = run.sources, run.destinations, run.bytes_of, run.meter, run.complete
  local send, release, now, count = run.ports.data.send, run.front.release, sim.now, meter.arrived

  -- A fragment for the source's own node does not enter the network.
  function run.send(source, message)
    local content = bytes_of and bytes_of(message, source) or message.sizes[source]
    if not message.started then message.started = now() end
    send(sources[source], destinations[message.destination], content, message)
  end

  function run.release(source, message) release(source, message.sizes[source]) end

  -- The last fragment of a message blocks while the destination has no place for it.
  function run.arrive(source, message, bytes)
    if bytes_of then
      detector.check(bytes, bytes_of(message, source), message, sources[source], destinations[message.destination])
      meter:checked(#bytes)
    end
    count(meter, bytes_of and #bytes or message.sizes[source])
    local missing = message.missing - 1
    message.missing = missing
    if missing == 0 then
      meter:completed(message)
      complete[message.destination]:send(message)
    end
  end
end

---@param plan table
---@return Building
function Building.new(plan)
  local run = setmetatable(plan, Building)
  run.processes, run.complete, run.finished, run.meter = {}, {}, run.queue("built events"), Meter.new(run)
  run.bytes_of = run.check_bytes and detector.new()
  add_fragment_steps(run)
  run.source_at, run.destination_at = {}, {} -- by a node's id
  for source, node in ipairs(run.sources) do run.source_at[node.id] = source end
  for d, node in ipairs(run.destinations) do run.destination_at[node.id] = d end
  return run
end

---A channel that never blocks its sender. The sources' buffers bound what it can hold.
---@param name string
---@return chan
function Building.queue(name) return sim.chan { name = name, capacity = 2 ^ 30 } end

---Starts a process that lasts until the end of the run.
---@param node node
---@param name string
---@param priority "low"|"high"
---@param fn function
---@param ... any
function Building:spawn(node, name, priority, fn, ...)
  table.insert(self.processes, (node:spawn({ name = name, daemon = true, priority = priority }, fn, ...)))
end

---Starts such a process to move messages. On a node that builds, it goes ahead of the work on events.
---@param node node
---@param name string
---@param priority "low"|"high"
---@param fn function
---@param ... any
function Building:serve(node, name, priority, fn, ...)
  self:spawn(node, name, self.destination_at[node.id] and "high" or priority, fn, ...)
end

function Building:stop()
  for _, process in ipairs(self.processes) do process:kill() end
end

---Gives a message to the next destination in turn.
---@param message BuilderMessage
---@return integer destination
function Building:rotate(message)
  self.turn = (self.turn or 0) % #self.destinations + 1
  message.destination = self.turn
  return self.turn
end

---Starts a destination's reader of eager messages.
---@param d integer
---@param arrived fun(source: integer, message: BuilderMessage) hears of each fragment
function Building:start_reader(d, arrived)
  self:serve(self.destinations[d], "reader", "high", function()
    local node, recv, source_at, arrive = self.destinations[d], self.ports.data.recv, self.source_at, self.arrive
    while true do
      local message, from, bytes = recv(node)
      local source = source_at[from]
      arrive(source, message, bytes)
      arrived(source, message)
    end
  end)
end

---Starts each destination's work on the messages that are complete.
---@param done? fun(d: integer) runs in the destination after each
function Building:start_filters(done)
  local work = self.work
  for d, node in ipairs(self.destinations) do
    self.complete[d] = sim.chan { name = node.name .. ".built", capacity = self.places }
    self:spawn(node, "filter", "low", function()
      while true do
        local events = self.complete[d]:recv().events
        node:compute(type(work) == "function" and work(events) or work * events)
        if done then done(d) end
        self.front.finish()
        self.meter:finished(events)
        self.finished:send(1)
      end
    end)
  end
end

return Building
