-- Streams of messages over channels, and their steady rate.
local streams = {}

---@class Meter
---@field rounds integer
---@field flows integer
---@field rates chan
local Meter = {}
Meter.__index = Meter

---Makes a meter. Each of its streams is timed over `rounds` messages, after a few to settle.
---@param rounds integer
---@return Meter
function streams.meter(rounds)
  return setmetatable({ rounds = rounds, flows = 0, rates = sim.chan(1e6) }, Meter)
end

---Starts `count` channels that send messages of `size` bytes back to back for ever.
---On a T9000 they take the sender's links in turn.
---@param from node
---@param to node
---@param size integer
---@param count integer
function Meter:pour(from, to, size, count)
  local message, rounds = blob(size), self.rounds
  for _ = 1, count do
    local channel = from.machine:channel(from, to)
    self.flows = self.flows + 1
    from:spawn({ name = "source", priority = "high", daemon = true }, function()
      while true do channel:send(message) end
    end)
    to:spawn({ name = "sink", priority = "high", daemon = true }, function()
      for _ = 1, math.ceil(rounds / 4) do channel:recv() end
      local began = sim.now()
      for _ = 1, rounds do channel:recv() end
      self.rates:send(rounds / (sim.now() - began))
      while true do channel:recv() end
    end)
  end
end

---Waits until every stream has been timed, and returns their total of messages a second.
---@return number
function Meter:rate()
  local total = 0
  for _ = 1, self.flows do total = total + self.rates:recv() end
  return total
end

---How many messages of a size make about `packets` packets, and at least 3.
---@param size integer
---@param packets integer
---@return integer
function streams.rounds(size, packets)
  return math.max(3, math.ceil(packets / math.max(1, math.ceil(size / 32))))
end

---Starts a new world with two T9000s, joined by cables or by one C104 for each link.
---@param via "cable"|"switch"
---@param links integer
---@param options? table node options, such as clock
---@return node, node
function streams.two_nodes(via, links, options)
  sim.reset { seed = sim.seed() }
  options = options or {}
  if via == "switch" then
    options.nodes, options.networks = 2, links
  else
    options.links = links
  end
  local m = (via == "switch" and machine.switch or machine.direct)(options)
  return m.nodes[1], m.nodes[2]
end

return streams
