-- The CPLEAR event-filtering farm (thesis chapter 4). docs/experiments/trigger.md gives the source of every value.
local services = require "lib.cplear_services"
local cplear = {}

cplear.streams = { "two_pi", "three_pi", "pi_e_nu", "others", "sample", "two_track" }

---@class FarmOptions
cplear.defaults = {
  workers = 28, gateways = 2, processor = "t9000", clock = 20 * MHz,
  feed = "t805", -- or "t9000", for T9000s that serve events from their memory
  mode = "live", rate = 450, tape_rate = 500 * KB,
  tapes = "by_type", -- or "own", for six drives behind every gateway
  block = 23041, events_per_block = 10, event_time = 0.6, acceptance = 0.2, accepted_per_block = 4,
  read_ahead = true,
  cold = false, binary = 2 * MB, calibration_files = 4 * MB, host_rate = 25 * KB,
  calibration = 16 * KB + 1, histograms = 8 * KB + 1, histogram_period = 60,
}

---@param node node
---@param name string
---@param fn function
---@param ... any
---@return process
local function daemon(node, name, fn, ...) return node:spawn({ name = name, daemon = true, priority = "high" }, fn, ...) end

---The workers come first, then the gateways, the two service nodes and the host.
---@param o FarmOptions
---@return switched_machine
local function build(o)
  local per_node = {}
  for id = 1, o.workers do per_node[id] = { processor = o.processor } end
  local options = {
    nodes = o.workers + o.gateways + 3, revision = "D02", switch_revision = "alpha", clock = o.clock, per_node = per_node,
  }
  return (options.nodes <= 32 and machine.switch or machine.clos)(options)
end

---Where raw blocks come in and reconstructed ones go out.
---@class FarmPort
---@field node node
---@field feeder chan holds a few blocks
---@field gateway? t805_gateway
---@field connect fun(worker: node): channel, channel

---@param node node
---@param o FarmOptions
---@return FarmPort
local function new_port(node, o)
  local port = { node = node, feeder = sim.chan { name = node.name .. ".feeder", capacity = 4 } }
  if o.feed == "t805" then port.gateway = gateway.t805(node) end
  function port.connect(worker)
    if port.gateway then return port.gateway:connect(worker) end
    return node.machine:channel(worker, node), node.machine:channel(node, worker)
  end
  return port
end

---The experiment cannot wait: a block goes to the next feeder that has room, or else is missed.
---@param farm Farm
---@param o FarmOptions
local function take_data(farm, o)
  local turn = 0
  while true do
    sim.sleep(o.events_per_block / o.rate)
    local taken
    for _ = 1, #farm.ports do
      turn = turn % #farm.ports + 1
      taken = farm.ports[turn].feeder:send(o.events_per_block, { timeout = 0 })
      if taken then break end
    end
    farm.count("offered", o.events_per_block)
    if not taken then farm.count("missed", o.events_per_block) end
  end
end

---@param port FarmPort
---@param o FarmOptions
local function play_back(port, o)
  while true do
    if port.gateway then sim.sleep(o.block / o.tape_rate) end
    port.feeder:send(o.events_per_block)
  end
end

-- A worker sends a positive integer to ask for a raw block, and a negative one before a reconstructed block.
local ask, announce = string.pack("<i4", 1), string.pack("<i4", -1)

---@param farm Farm
---@param o FarmOptions
---@param port FarmPort
---@param worker node
---@param stream? string the tape that the link writes to
---@return channel up
---@return channel down
local function link(farm, o, port, worker, stream)
  local up, down = port.connect(worker)
  daemon(port.node, "server", function()
    while true do
      if string.unpack("<i4", up:recv()) > 0 then
        down:send(blob(o.block, port.feeder:recv()))
      else
        local block = up:recv().value
        assert(block.stream == stream, "a block has come to the wrong tape")
        farm.count(stream, block.events)
      end
      farm.count("bytes", o.block)
    end
  end)
  return up, down
end

---Returns a function that gives the number of events in the worker's next raw block.
---@param farm Farm
---@param o FarmOptions
---@param worker node
---@param port FarmPort
---@return fun(): integer
local function raw_input(farm, o, worker, port)
  local up, down = link(farm, o, port, worker)
  local function fetch()
    up:send(ask)
    return down:recv().value
  end
  if not o.read_ahead then return fetch end
  local blocks, reader = sim.chan(), nil
  return function()
    reader = reader or daemon(worker, "reader", function()
      while true do blocks:send(fetch()) end
    end)
    return blocks:recv()
  end
end

---Returns a function that adds an accepted event to a stream's block, and has the block written when it is full.
---@param farm Farm
---@param o FarmOptions
---@param worker node
---@param port FarmPort
---@param random stream
---@return fun(stream: string)
local function output(farm, o, worker, port, random)
  local channels, filled, full = {}, {}, sim.chan(#cplear.streams)
  for i, stream in ipairs(cplear.streams) do
    channels[stream] = link(farm, o, o.tapes == "own" and port or farm.ports[(i - 1) % #farm.ports + 1], worker, stream)
    -- A block takes minutes to fill, so the run starts as if it were long under way.
    filled[stream] = random:int(0, o.accepted_per_block - 1)
  end
  local function write(stream)
    channels[stream]:send(announce)
    channels[stream]:send(blob(o.block, { stream = stream, events = o.accepted_per_block }))
  end
  daemon(worker, "writer", function()
    while true do write(full:recv()) end
  end)
  return function(stream)
    filled[stream] = (filled[stream] + 1) % o.accepted_per_block
    if filled[stream] > 0 then return end
    if o.read_ahead then full:send(stream) else write(stream) end
  end
end

---@param farm Farm
---@param o FarmOptions
---@param worker node
local function start_worker(farm, o, worker)
  local port, random = farm.ports[(worker.id - 1) % #farm.ports + 1], sim.random("worker" .. worker.id)
  local read, accept = raw_input(farm, o, worker, port), output(farm, o, worker, port, random)
  local served = farm.services:client(worker)
  worker:spawn({ name = "cpread", daemon = true }, function()
    served.calibrate()
    local histogram, due = 0, sim.now() + random:uniform(0, o.histogram_period)
    while true do
      for _ = 1, read() do
        worker:compute(o.event_time / worker.speed)
        farm.count("events", 1)
        histogram = histogram + 1
        if random:chance(o.acceptance) then
          farm.count("accepted", 1)
          accept(random:choice(cplear.streams))
        end
      end
      served.report()
      if sim.now() >= due then
        served.add_histograms(histogram)
        histogram, due = 0, due + o.histogram_period
      end
    end
  end)
end

---@class Farm
---@field totals table<string, number> events, accepted, offered, missed, bytes, and the events on each stream's tape
---@field ports FarmPort[]
---@field count fun(what: string, n: number) adds to a total
---@field services Services

---Builds a farm in a new world, and starts it. If it is cold, this blocks until the host has loaded it.
---@param options FarmOptions what differs from cplear.defaults
---@return Farm
function cplear.start(options)
  local o = {}
  for _, values in ipairs { cplear.defaults, options } do
    for key, value in pairs(values) do o[key] = value end
  end
  sim.reset { seed = sim.seed() }
  local nodes, farm = build(o).nodes, { ports = {}, totals = {} }
  function farm.count(what, n) farm.totals[what] = (farm.totals[what] or 0) + n end
  for i = 1, o.gateways do farm.ports[i] = new_port(nodes[o.workers + i], o) end
  farm.services = services.start(nodes[#nodes], nodes[#nodes - 1], nodes[#nodes - 2], o)
  for id = 1, o.workers do start_worker(farm, o, nodes[id]) end
  if o.mode == "live" then
    sim.spawn({ name = "experiment", daemon = true }, take_data, farm, o)
  else
    for _, port in ipairs(farm.ports) do sim.spawn({ name = "tape", daemon = true }, play_back, port, o) end
  end
  return farm
end

---Lets a farm settle, and then measures it.
---@param farm Farm
---@param settling number
---@param duration number
---@return table<string, number> rates each of the farm's totals in a second, and `load`, the busiest gateway's share of time at work
function cplear.measure(farm, settling, duration)
  local function snapshot()
    local copy = setmetatable({}, { __index = function() return 0 end })
    for what, total in pairs(farm.totals) do copy[what] = total end
    for _, port in ipairs(farm.ports) do copy[port] = port.gateway and port.gateway.busy end
    return copy
  end
  sim.sleep(settling)
  local before = snapshot()
  sim.sleep(duration)
  local rates = snapshot()
  for what, total in pairs(rates) do rates[what] = (total - before[what]) / duration end
  for _, port in ipairs(farm.ports) do rates.load = math.max(rates.load, rates[port]) end
  return rates
end

return cplear
