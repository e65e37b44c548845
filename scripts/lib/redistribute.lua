-- Helpers for the MxN experiments.

local redistribute = {}

---@class mxn_job
---@field from mxn_layout
---@field to mxn_layout
---@field from_nodes node[]
---@field to_nodes node[]
---@field send_order string?
---@field expected (fun(index: integer): integer)? the source's index of an element, where the orders differ

---Lists count nodes of a machine, from the first given.
---@param m machine
---@param first integer
---@param count integer
---@return node[]
function redistribute.nodes(m, first, count)
  local nodes = {}
  for i = 1, count do nodes[i] = m.nodes[first + i - 1] end
  return nodes
end

---Starts a process for each rank of a data object, on the rank's node.
---@param data mxn_data
---@param body fun(part: mxn_part, node: node)
function redistribute.spmd(data, body)
  for rank, node in ipairs(data.nodes) do
    node:spawn(data.name .. rank, function() body(data:part(rank), node) end)
  end
end

---Moves an array whose elements are their own linear indices, and checks each on arrival.
---@param m machine
---@param job mxn_job
---@return number seconds until the last element had arrived
---@return table counters of the connection
function redistribute.run(m, job)
  local port = mxn.new(m)
  local from = port:register { name = "from", layout = job.from, nodes = job.from_nodes }
  local to = port:register { name = "to", layout = job.to, nodes = job.to_nodes }
  local connection = port:connect { from = from, to = to, send_order = job.send_order }
  local transfer, start = connection:request(), sim.now()
  redistribute.spmd(from, function(part)
    part:write(job.from:owned(part.rank))
    assert(part:ready())
  end)
  redistribute.spmd(to, function(part)
    assert(part:ready())
    local values = part:read()
    for i, index in ipairs(job.to:owned(part.rank)) do
      assert(values[i] == (job.expected and job.expected(index) or index), "an element is in the wrong place")
    end
  end)
  assert(transfer:wait())
  local seconds = sim.now() - start
  sim.run()
  return seconds, connection:counters()
end

---Counts the cables on a shortest path to each device from the nearest of some nodes.
---@param cables table<string, {to: string, rate: number}[]> that leave each device
---@param nodes node[]
---@return table<string, integer>
local function distances(cables, nodes)
  local hops, queue = {}, {}
  for i, node in ipairs(nodes) do hops[node.name], queue[i] = 0, node.name end
  for _, device in ipairs(queue) do
    for _, cable in ipairs(cables[device] or {}) do
      if not hops[cable.to] then hops[cable.to], queue[#queue + 1] = hops[device] + 1, cable.to end
    end
  end
  return hops
end

---The least time that the cables' signalling rates allow for a job. It is the longest that the bytes
---need to leave a node, to enter one, or to cross from the source's half of the machine to the destination's.
---@param m machine
---@param job mxn_job
---@param one_way boolean? whether cables carry data only from their end a to their end b, as in a ring
---@return number seconds
function redistribute.bound(m, job, one_way)
  local cables, out, into = {}, {}, {}
  local function add(from, to, rate)
    cables[from] = cables[from] or {}
    table.insert(cables[from], { to = to, rate = rate })
    out[from], into[to] = (out[from] or 0) + rate, (into[to] or 0) + rate
  end
  for _, link in ipairs(m.links) do
    add(link.a, link.b, link.rate)
    if not one_way then add(link.b, link.a, link.rate) end
  end

  local to_source, to_destination, cut = distances(cables, job.from_nodes), distances(cables, job.to_nodes), 0
  local function near(device) return (to_source[device] or math.huge) < (to_destination[device] or math.huge) end
  for device, list in pairs(cables) do
    for _, cable in ipairs(list) do
      if near(device) and not near(cable.to) then cut = cut + cable.rate end
    end
  end

  local sent, received, crossing, bound = {}, {}, 0, 0
  for _, message in ipairs(mxn.schedule { from = job.from, to = job.to }:messages()) do
    local from, to = job.from_nodes[message.from].name, job.to_nodes[message.to].name
    if from ~= to then
      sent[from], received[to] = (sent[from] or 0) + message.bytes, (received[to] or 0) + message.bytes
      bound = math.max(bound, sent[from] / out[from], received[to] / into[to])
      if near(from) and not near(to) then crossing = crossing + message.bytes end
    end
  end
  return crossing > 0 and math.max(bound, crossing / cut) or bound
end

return redistribute
