-- An event builder with a data flow manager (thesis 5.2.3). A trigger leaves a fragment in every source's
-- buffer, unless one of them has no room. The manager gives the event to a destination and tells every
-- source; the destination checks each fragment's bytes, works on the event, and tells the manager.
local builder = {}

local control = 16 -- bytes, as in the thesis's farm benchmarks

---@class BuilderOptions
---@field rate number triggers a second
---@field triggers integer how many to make
---@field arrivals "poisson"|"periodic"
---@field fragment_size fun(source: integer): integer
---@field buffer integer bytes in each source
---@field places integer events that a destination may hold at once
---@field assign "free"|"rotation"
---@field decision number the manager's processor time for each event
---@field work fun(): number a destination's processor time for an event
---@field in_flight integer fragments that a source may be sending at once, each to a different destination
---@field slot? number the barrel shifter's time slot; with one, a source sends one fragment at a time

---@alias BuilderRun table the options, nodes, queues and totals of one run, as builder.run makes them
---@alias BuilderEvent {number: integer, sizes: integer[], triggered: number, missing: integer, destination: integer?}

---Returns a function that gives the bytes of any fragment, so that a destination needs no copy to check them.
---@return fun(event: BuilderEvent, source: integer): string
local function detector()
  local random, bytes = sim.random("detector"), {}
  for i = 1, 4099 do bytes[i] = string.char(random:int(0, 255)) end
  local noise = table.concat(bytes)
  return function(event, source)
    local from, size = (event.number * 31 + source * 257) % #bytes, event.sizes[source]
    while #noise < from + size do noise = noise .. noise end
    return (string.pack("<I4I4", event.number, source) .. noise:sub(from + 1, from + size)):sub(1, size)
  end
end

---@param node node
---@param name string
---@param priority "low"|"high"
---@param fn function
---@param ... any
local function daemon(node, name, priority, fn, ...) node:spawn({ name = name, daemon = true, priority = priority }, fn, ...) end

---The sources hold the trigger off while any of them lacks room for the next event. That is the dead time.
---@param run BuilderRun
local function update_busy(run)
  local busy = false
  for source, size in ipairs(run.next_sizes) do busy = busy or run.filled[source] + size > run.o.buffer end
  if run.busy then run.dead = run.dead + sim.now() - run.changed end
  run.busy, run.changed = busy, sim.now()
end

---@param run BuilderRun
local function draw_sizes(run)
  run.next_sizes = {}
  for source = 1, #run.sources do
    local size = run.o.fragment_size(source)
    if size > run.o.buffer then error(("a fragment of %d bytes does not fit a buffer of %d"):format(size, run.o.buffer), 0) end
    run.next_sizes[source] = size
  end
  update_busy(run)
end

---@param run BuilderRun
---@param number integer
local function trigger(run, number)
  if run.busy then
    run.lost = run.lost + 1
    return
  end
  local event = { number = number, sizes = run.next_sizes, triggered = sim.now(), missing = #run.sources }
  for source, size in ipairs(event.sizes) do
    run.filled[source] = run.filled[source] + size
    run.peak = math.max(run.peak, run.filled[source])
  end
  run.accepted = run.accepted + 1
  run.unassigned:send(event)
  draw_sizes(run)
end

---@param run BuilderRun
---@param node node
local function start_manager(run, node)
  local o, count = run.o, #run.destinations
  -- A credit is a place in a destination. One queue of them favours whoever is free; one each makes a rotation.
  local credits, shared = {}, o.assign == "free" and sim.chan(count * o.places)
  for d = 1, count do credits[d] = shared or sim.chan(o.places) end
  for i = 0, count * o.places - 1 do credits[i % count + 1]:send(i % count + 1) end
  daemon(node, "credits", "high", function()
    while true do
      local d = node:recv().value
      credits[d]:send(d)
      run.messages = run.messages + 1
    end
  end)
  daemon(node, "manager", "low", function()
    for turn = 0, math.huge do
      local event = run.unassigned:recv()
      event.destination = credits[turn % count + 1]:recv()
      node:compute(o.decision)
      for _, source in ipairs(run.sources) do node:send(source, blob(control, event)) end
      run.messages = run.messages + #run.sources
    end
  end)
end

---Each slot joins every source to a different destination, and the pattern shifts by one from slot to slot.
---@param run BuilderRun
---@param source integer
---@param assigned chan events that have a destination
---@param send fun(event: BuilderEvent)
local function barrel_shift(run, source, assigned, send)
  local slot, cycle, queues, queued = run.o.slot, math.max(#run.sources, #run.destinations), {}, 0
  for d = 1, cycle do queues[d] = {} end
  local function enqueue()
    local event = assigned:recv()
    table.insert(queues[event.destination], event)
    queued = queued + 1
  end
  local tick = 0
  while true do
    if queued == 0 then enqueue() end
    tick = math.max(tick + 1, math.ceil(sim.now() / slot))
    sim.sleep_until(tick * slot)
    while #assigned > 0 do enqueue() end
    local event = table.remove(queues[(tick + source) % cycle + 1], 1)
    if event then
      queued = queued - 1
      send(event)
    end
  end
end

---@param run BuilderRun
---@param message string
---@param event BuilderEvent
---@param source integer
---@param node node the destination
local function check(run, message, event, source, node)
  local expected = run.bytes_of(event, source)
  if message == expected then return end
  local at = 1
  while message:byte(at) == expected:byte(at) do at = at + 1 end
  error(("event %d: the fragment from %s reached %s wrong, from byte %d of %d"):format(
    event.number, run.sources[source].name, node.name, at - 1, #expected), 0)
end

---Makes the channel from a source to a destination, and returns a function that sends an event's fragment on it.
---@param run BuilderRun
---@param source integer
---@param d integer
---@return fun(event: BuilderEvent)
local function connect(run, source, d)
  local node, due = run.destinations[d], {}
  local channel = node.machine:channel(run.sources[source], node)
  daemon(node, "reader", "high", function()
    while true do
      local message = channel:recv()
      local event = table.remove(due, 1)
      check(run, message, event, source, node)
      run.verified, event.missing = run.verified + #message, event.missing - 1
      if event.missing == 0 then
        run.built, run.latencies[#run.latencies + 1] = run.built + 1, sim.now() - event.triggered
        run.complete[d]:send(event)
      end
    end
  end)
  return function(event)
    due[#due + 1] = event
    channel:send(run.bytes_of(event, source))
  end
end

---Each destination has its own queue and process, so one that stalls ties up only one of the fragments in flight.
---@param run BuilderRun
---@param node node
---@param assigned chan events that have a destination
---@param send fun(event: BuilderEvent)
local function send_freely(run, node, assigned, send)
  -- A channel of tokens, since a resource would be named as the bottleneck in place of the hardware behind it.
  local queues, in_flight = {}, sim.chan(run.o.in_flight)
  local function drain(queue)
    while true do
      local event = queue:recv()
      in_flight:send(true)
      send(event)
      in_flight:recv()
    end
  end
  while true do
    local event = assigned:recv()
    if not queues[event.destination] then
      queues[event.destination] = sim.chan(run.o.places)
      daemon(node, "sender", "low", drain, queues[event.destination])
    end
    queues[event.destination]:send(event)
  end
end

---@param run BuilderRun
---@param source integer
---@param node node
local function start_source(run, source, node)
  local assigned, senders = sim.chan(#run.destinations * run.o.places), {}
  -- A node's channels take its links in turn, so starting at different places spreads each destination's input too.
  for i = 1, #run.destinations do
    local d = (source + i) % #run.destinations + 1
    senders[d] = connect(run, source, d)
  end
  local function send(event)
    senders[event.destination](event)
    run.filled[source] = run.filled[source] - event.sizes[source]
    update_busy(run)
  end
  run.filled[source] = 0
  daemon(node, "listener", "high", function()
    while true do assigned:send(node:recv().value) end
  end)
  daemon(node, "source", "low", function()
    if run.o.slot then barrel_shift(run, source, assigned, send) else send_freely(run, node, assigned, send) end
  end)
end

---@param run BuilderRun
---@param d integer
---@param node node
---@param manager node
local function start_destination(run, d, node, manager)
  run.complete[d] = sim.chan(run.o.places)
  daemon(node, "filter", "low", function()
    while true do
      run.complete[d]:recv()
      node:compute(run.o.work())
      node:send(manager, blob(control, d))
      run.finished:send(true)
    end
  end)
end

---@class BuilderResult
---@field rate number events built in a second
---@field bytes_per_second number
---@field lost number the share of triggers that were refused
---@field dead number the share of time for which the trigger was held off
---@field manager_messages number in a second
---@field latencies number[] from trigger to the last fragment's arrival
---@field peak integer the most bytes in one buffer
---@field verified integer bytes, in the whole run

---Runs the builder, and waits until every accepted event has been built. The first fifth of the triggers is not measured.
---@param m machine its first nodes are the sources, then come the destinations and the manager
---@param sources integer
---@param destinations integer
---@param o BuilderOptions
---@return BuilderResult
function builder.run(m, sources, destinations, o)
  local run = {
    o = o, sources = {}, destinations = {}, filled = {}, complete = {}, bytes_of = detector(), latencies = {},
    unassigned = sim.chan(o.triggers), finished = sim.chan(o.triggers),
    accepted = 0, lost = 0, built = 0, verified = 0, dead = 0, peak = 0, messages = 0,
  }
  local manager, random = m.nodes[sources + destinations + 1], sim.random("trigger")
  for i = 1, sources do run.sources[i] = m.nodes[i] end
  for i = 1, destinations do run.destinations[i] = m.nodes[sources + i] end
  for source, node in ipairs(run.sources) do start_source(run, source, node) end
  for d, node in ipairs(run.destinations) do start_destination(run, d, node, manager) end
  start_manager(run, manager)
  draw_sizes(run)

  local function fire(first, last)
    for number = first, last do
      sim.sleep(o.arrivals == "poisson" and random:exp(1 / o.rate) or 1 / o.rate)
      trigger(run, number)
    end
    update_busy(run)
  end
  local settling = math.floor(o.triggers / 5)
  fire(1, settling)
  local began, verified = sim.now(), run.verified
  run.lost, run.built, run.dead, run.messages, run.latencies = 0, 0, 0, 0, {}
  fire(settling + 1, o.triggers)
  local duration = sim.now() - began
  local measured = {
    rate = run.built / duration, bytes_per_second = (run.verified - verified) / duration, lost = run.lost / (o.triggers - settling),
    dead = run.dead / duration, manager_messages = run.messages / duration, peak = run.peak, latencies = run.latencies,
  }
  for _ = 1, run.accepted do run.finished:recv() end
  measured.verified = run.verified
  return measured
end

---Times one fragment on an idle machine, to size a barrel shifter's slot.
---@param from node
---@param to node
---@param size integer
---@return number
function builder.fragment_time(from, to, size)
  local channel, began = from.machine:channel(from, to), sim.now()
  to:spawn(function() channel:recv() end)
  channel:send(blob(size))
  return sim.now() - began
end

return builder
