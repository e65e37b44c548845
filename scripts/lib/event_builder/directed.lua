-- The manager's schedule, as in the thesis: the manager tells every source where each message goes, and each pair has a channel.
local manager = require "lib.event_builder.manager"

---Each slot joins every source to a different destination, and the pattern shifts by one from slot to slot.
---@param run Building
---@param source integer
---@param assigned chan messages that have a destination
---@param send fun(message: BuilderMessage)
local function barrel_shift(run, source, assigned, send)
  local slot, cycle, queues, queued = run.slot, math.max(#run.sources, #run.destinations), {}, 0
  for d = 1, cycle do queues[d] = {} end
  local function enqueue()
    local message = assigned:recv()
    table.insert(queues[message.destination], message)
    queued = queued + 1
  end
  local tick = 0
  while true do
    if queued == 0 then enqueue() end
    tick = math.max(tick + 1, math.ceil(sim.now() / slot))
    sim.sleep_until(tick * slot)
    while #assigned > 0 do enqueue() end
    local message = table.remove(queues[(tick + source) % cycle + 1], 1)
    if message then
      queued = queued - 1
      send(message)
    end
  end
end

---Each destination has its own queue and process, so one that stalls ties up only one of the fragments in flight.
---@param run Building
---@param node node
---@param assigned chan messages that have a destination
---@param send fun(message: BuilderMessage)
local function send_freely(run, node, assigned, send)
  -- A channel of tokens, since a resource would be named as the bottleneck in place of the hardware behind it.
  local queues, in_flight = {}, sim.chan { name = node.name .. ".in_flight", capacity = run.in_flight }
  local function drain(queue)
    while true do
      local message = queue:recv()
      in_flight:send(true)
      send(message)
      in_flight:recv()
    end
  end
  while true do
    local message = assigned:recv()
    if not queues[message.destination] then
      queues[message.destination] = run.queue(node.name .. ".fragments")
      run:serve(node, "sender", "low", drain, queues[message.destination])
    end
    queues[message.destination]:send(message)
  end
end

---Makes the channel from a source to a destination, and returns a function that sends a message's fragment on it.
---@param run Building
---@param source integer
---@param d integer
---@return fun(message: BuilderMessage)
local function connect(run, source, d)
  local node, due = run.destinations[d], {}
  local channel = node.machine:channel(run.sources[source], node)
  run:serve(node, "reader", "high", function()
    while true do
      local bytes = channel:recv()
      run.arrive(source, table.remove(due, 1), bytes)
    end
  end)
  return function(message)
    due[#due + 1], message.started = message, message.started or sim.now()
    channel:send(run.bytes_of and run.bytes_of(message, source) or blob(math.floor(message.sizes[source])))
  end
end

---@param run Building
---@param source integer
---@param node node
local function start_source(run, source, node)
  local assigned, senders = run.queue(node.name .. ".assigned"), {}
  -- A node's channels take its links in turn, so starting at different places spreads each destination's input too.
  for i = 1, #run.destinations do
    local d = (source + i) % #run.destinations + 1
    senders[d] = connect(run, source, d)
  end
  local function send(message)
    senders[message.destination](message)
    run.release(source, message)
  end
  run:serve(node, "listener", "high", function()
    while true do assigned:send((run.ports.orders.recv(node))) end
  end)
  run:serve(node, "source", "low", function()
    if run.slot > 0 then barrel_shift(run, source, assigned, send) else send_freely(run, node, assigned, send) end
  end)
end

---@param run Building
---@return BuilderSchedule
return function(run)
  for source, node in ipairs(run.sources) do start_source(run, source, node) end
  return manager.start(run, function() return run.sources end)
end
