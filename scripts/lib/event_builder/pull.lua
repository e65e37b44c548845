-- Pull: a destination asks each source for its fragment, and spends a credit on each request until the answer has come.
local manager = require "lib.event_builder.manager"

---@param run Building
---@param d integer
---@param next_message fun(): BuilderMessage
local function start_destination(run, d, next_message)
  local node, count = run.destinations[d], #run.sources
  local asked = sim.chan { name = node.name .. ".credits", capacity = run.credits }
  local first = math.floor((d - 1) * count / #run.destinations) -- so that the destinations do not all start at one source
  run:start_reader(d, function(source, message)
    run.release(source, message)
    asked:recv()
  end)
  run:serve(node, "requests", "high", function()
    while true do
      local message = next_message()
      for i = first, first + count - 1 do
        asked:send(true)
        message.started = message.started or sim.now()
        run.ports.control.send(node, run.sources[i % count + 1], run.control_size, message)
      end
    end
  end)
end

---@param run Building
---@return BuilderSchedule
local function assign_freely(run)
  local orders = run.ports.orders
  for d, node in ipairs(run.destinations) do
    start_destination(run, d, function() return (orders.recv(node)) end)
  end
  return manager.start(run, function(message) return { run.destinations[message.destination] } end)
end

---@param run Building
---@return BuilderSchedule
local function assign_in_turn(run)
  local queues, held = {}, {}
  for d, node in ipairs(run.destinations) do
    queues[d], held[d] = run.queue(node.name .. ".assigned"), sim.chan { name = node.name .. ".places", capacity = run.places }
    start_destination(run, d, function()
      local message = queues[d]:recv()
      held[d]:send(true)
      return message
    end)
  end
  run:start_filters(function(d) held[d]:recv() end)
  return { offer = function(message) queues[run:rotate(message)]:send(message) end }
end

---@param run Building
---@return BuilderSchedule
return function(run)
  for source, node in ipairs(run.sources) do
    run:serve(node, "source", "low", function()
      while true do run.send(source, (run.ports.control.recv(node))) end
    end)
  end
  return (run.assign == "free" and assign_freely or assign_in_turn)(run)
end
