-- A linear shift. A round is one message for each destination. In its phase k, source s sends to destination s + k, so no two meet.
local barrier, receipts = require "lib.event_builder.barrier", require "lib.event_builder.receipts"

---Gathers messages into rounds, by destination, for every process that has asked for them.
---@class Rounds
---@field run Building
---@field queues chan[]
---@field open table<integer, BuilderMessage>
---@field count integer the messages in the open round
---@field unreleased integer the fragments of earlier rounds that the sources still hold
local Rounds = {}
Rounds.__index = Rounds

---@param node node
---@return chan rounds
function Rounds:queue_for(node)
  table.insert(self.queues, self.run.queue(node.name .. ".rounds"))
  return self.queues[#self.queues]
end

function Rounds:close()
  if self.count == 0 then return end
  local round = self.open
  self.open, self.count, self.unreleased = {}, 0, self.unreleased + self.count * #self.run.sources
  for _, queue in ipairs(self.queues) do queue:send(round) end
end

---A round that the buffers cannot hold would never start.
function Rounds:close_if_stuck()
  if self.unreleased > 0 or self.count == 0 or not self.run.front.busy() then return end
  self.run.note("the buffers cannot hold a message for each destination, so the shift has idle phases")
  self:close()
end

---@param message BuilderMessage
function Rounds:add(message)
  self.open[self.run:rotate(message)], self.count = message, self.count + 1
  if self.count == #self.run.destinations then self:close() else self:close_if_stuck() end
end

---@param source integer
---@param message BuilderMessage
function Rounds:release(source, message)
  self.run.release(source, message)
  local unreleased = self.unreleased - 1
  self.unreleased = unreleased
  if unreleased == 0 then self:close_if_stuck() end
end

---Each source goes on as soon as it has a receipt, so sources that fall behind meet others.
---@param run Building
---@param rounds Rounds
---@param phases integer
local function start_unsynchronised(run, rounds, phases)
  local send = receipts.start(run, function(source, message) rounds:release(source, message) end)
  for source, node in ipairs(run.sources) do
    local queue = rounds:queue_for(node)
    run:serve(node, "source", "low", function()
      while true do
        local round = queue:recv()
        for phase = 0, phases - 1 do
          local message = round[(source - 1 + phase) % phases + 1]
          if message then send(source, message) end
        end
      end
    end)
  end
end

---A node enters the barrier when it has sent its fragment and received another's. So once it is passed, every fragment has arrived.
---@param run Building
---@param rounds Rounds
---@param phases integer
local function start_synchronised(run, rounds, phases)
  local nodes, arrivals, starts_at_home = {}, {}, #run.sources == #run.destinations
  for source, node in ipairs(run.sources) do nodes[source] = node end
  run:start_filters()
  for d, node in ipairs(run.destinations) do
    if not run.source_at[node.id] then table.insert(nodes, node) end
    local arrived = run.queue(node.name .. ".arrivals")
    arrivals[d], starts_at_home = arrived, starts_at_home and run.source_at[node.id] == d
    run:start_reader(d, function() arrived:send(true) end)
  end
  local wait_for_all, send, release, sources = barrier(run, nodes), run.send, rounds.release, #run.sources
  local function shift(node, place, queue)
    local source, d = run.source_at[node.id], run.destination_at[node.id]
    local arrived = arrivals[d]
    while true do
      local round = queue:recv()
      local to, from = source, round[d] and d
      for phase = 1, phases do
        local message = to and round[to]
        if message then send(source, message) end
        if from and from <= sources then arrived:recv() end
        if phase > 1 or not starts_at_home then wait_for_all(node, place) end
        if message then release(rounds, source, message) end
        to, from = to and (to < phases and to + 1 or 1), from and (from > 1 and from - 1 or phases)
      end
    end
  end
  for place, node in ipairs(nodes) do run:serve(node, "shift", "high", shift, node, place, (rounds:queue_for(node))) end
end

---@param run Building
---@return BuilderSchedule
return function(run)
  local rounds = setmetatable({ run = run, queues = {}, open = {}, count = 0, unreleased = 0 }, Rounds)
  local start = run.barrier and start_synchronised or start_unsynchronised
  start(run, rounds, math.max(#run.sources, #run.destinations))
  return { offer = function(message) rounds:add(message) end, flush = function() rounds:close() end }
end
