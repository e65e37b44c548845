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
  self.run:release(source, message)
  self.unreleased = self.unreleased - 1
  if self.unreleased == 0 then self:close_if_stuck() end
end

---Each source goes on as soon as it has a receipt, so sources that fall behind meet others.
---@param run Building
---@param rounds Rounds
---@param phases integer
local function start_unsynchronised(run, rounds, phases)
  local send = receipts.start(run, function(_, source, message) rounds:release(source, message) end)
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
    if not run.source_at[node] then table.insert(nodes, node) end
    arrivals[d], starts_at_home = run.queue(node.name .. ".arrivals"), starts_at_home and run.source_at[node] == d
    run:start_reader(d, function() arrivals[d]:send(true) end)
  end
  for place, node in ipairs(nodes) do
    local queue, wait_for_all, source, d = rounds:queue_for(node), barrier(run, nodes, place), run.source_at[node], run.destination_at[node]
    run:serve(node, "shift", "high", function()
      while true do
        local round = queue:recv()
        for phase = 0, phases - 1 do
          local message = source and round[(source - 1 + phase) % phases + 1]
          if message then run:send(source, message) end
          if d and round[d] and (d - 1 - phase) % phases < #run.sources then arrivals[d]:recv() end
          if phase > 0 or not starts_at_home then wait_for_all() end
          if message then rounds:release(source, message) end
        end
      end
    end)
  end
end

---@param run Building
---@return BuilderSchedule
return function(run)
  local rounds = setmetatable({ run = run, queues = {}, open = {}, count = 0, unreleased = 0 }, Rounds)
  local start = run.barrier and start_synchronised or start_unsynchronised
  start(run, rounds, math.max(#run.sources, #run.destinations))
  return { offer = function(message) rounds:add(message) end, flush = function() rounds:close() end }
end
