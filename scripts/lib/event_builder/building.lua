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
---@field [string] any
local Building = {}
Building.__index = Building

Building.control_size = 16 -- bytes, as in the thesis's farm benchmarks

---@param plan table
---@return Building
function Building.new(plan)
  local run = setmetatable(plan, Building)
  run.processes, run.complete, run.finished, run.meter = {}, {}, run.queue("built events"), Meter.new(run)
  run.bytes_of = run.check_bytes and detector.new()
  run.source_at, run.destination_at = {}, {}
  for source, node in ipairs(run.sources) do run.source_at[node] = source end
  for d, node in ipairs(run.destinations) do run.destination_at[node] = d end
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
  self:spawn(node, name, self.destination_at[node] and "high" or priority, fn, ...)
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

---Sends a source's fragment as an eager message. One for the source's own node does not enter the network.
---@param source integer
---@param message BuilderMessage
function Building:send(source, message)
  local content = self.bytes_of and self.bytes_of(message, source) or message.sizes[source]
  message.started = message.started or sim.now()
  self.ports.data.send(self.sources[source], self.destinations[message.destination], content, message)
end

---Frees a fragment's room in its source.
---@param source integer
---@param message BuilderMessage
function Building:release(source, message) self.front.release(source, message.sizes[source]) end

---Takes in a fragment at its destination. The last of a message blocks while the destination has no place for it.
---@param source integer
---@param message BuilderMessage
---@param bytes string|blob
function Building:arrive(source, message, bytes)
  local size = message.sizes[source]
  if self.bytes_of then
    detector.check(bytes, self.bytes_of(message, source), message, self.sources[source], self.destinations[message.destination])
    size = #bytes
  end
  message.missing = message.missing - 1
  self.meter:arrived(message, size)
  if message.missing == 0 then self.complete[message.destination]:send(message) end
end

---Starts a destination's reader of eager messages.
---@param d integer
---@param arrived fun(source: integer, message: BuilderMessage) hears of each fragment
function Building:start_reader(d, arrived)
  local node, recv = self.destinations[d], self.ports.data.recv
  self:serve(node, "reader", "high", function()
    while true do
      local message, from, bytes = recv(node)
      local source = self.source_at[from]
      self:arrive(source, message, bytes)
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
