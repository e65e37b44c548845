-- Flows on a three-level fat tree of RoCE switches, with PFC and no rate control, as htsim_roce runs them.
local p = params {
  nodes = 128,
  bytes = "2MB",
  rounds = { default = 1, help = "how many permutations to run in a row; with none the machine is only built" },
  matrix = { default = "", help = "a file of flows in htsim's format; by default a permutation, the same for every seed" },
  save = { default = "", help = "where to write the flows in that format" },
  htsim_pauses = { default = true, help = "pause at htsim's 15 packets" },
  store_and_forward = true,
}
local ports = math.floor((4 * p.nodes) ^ (1 / 3) + 0.5)
local m = machine.clos {
  nodes = p.nodes, ports = ports, profile = "roce", link_rate = "100Gbit/s", cable_delay = 1 * us,
  routing_delay = 0, congestion = "none", routing = "ecmp", store_and_forward = p.store_and_forward,
  pause_threshold = p.htsim_pauses and 15 * 4096 or nil,
}
local nodes = m.nodes

local function read()
  local flows = {}
  for line in io.lines(p.matrix) do
    local from, to, bytes = line:match "^(%d+)%->(%d+) .*size (%d+)"
    if from then flows[#flows + 1] = { from = nodes[from + 1], to = nodes[to + 1], bytes = tonumber(bytes) } end
  end
  return flows
end

local draw = 1
local function permutation()
  local flows = {}
  for i, node in ipairs(nodes) do flows[i] = { from = node, to = node, bytes = p.bytes } end
  for i = #flows, 2, -1 do -- Sattolo's shuffle leaves no node sending to itself
    draw = draw * 48271 % 2147483647
    local other = flows[draw % (i - 1) + 1]
    flows[i].to, other.to = other.to, flows[i].to
  end
  return flows
end

local function save(flows)
  local file = assert(io.open(p.save, "w"))
  file:write(("Nodes %d\nConnections %d\n"):format(p.nodes, #flows))
  for i, f in ipairs(flows) do file:write(("%d->%d id %d start 0 size %d\n"):format(f.from.id - 1, f.to.id - 1, i, f.bytes)) end
  file:close()
end

local place = {}
for i, node in ipairs(nodes) do place[node] = i - 1 end

-- The links that a flow crosses: 2 within a leaf, 4 within a pod, and otherwise 6.
local function distance(flow)
  local from, to, leaf = place[flow.from], place[flow.to], ports / 2
  if math.floor(from / leaf) == math.floor(to / leaf) then return 2 end
  return math.floor(from / leaf ^ 2) == math.floor(to / leaf ^ 2) and 4 or 6
end

local packets, hops, finishes = 0, 0, {}
for _ = 1, p.rounds do
  local flows = p.matrix ~= "" and read() or permutation()
  if p.save ~= "" then save(flows) end
  finishes = {}
  for i, flow in ipairs(traffic.flows { machine = m, flows = flows }) do
    local count = math.ceil(flow.bytes / 4096)
    packets, hops, finishes[i] = packets + count, hops + count * distance(flow), (flow.finish - flow.start) / us
  end
end
table.sort(finishes)
local middle = (#finishes + 1) / 2
local median = finishes[1] and (finishes[math.floor(middle)] + finishes[math.ceil(middle)]) / 2
result { packets = packets, median_us = median, last_us = finishes[#finishes], hops = hops }
