-- Flows of 2 MB on a three-level fat tree of RoCE switches, with PFC and no rate control, as htsim_roce runs them.
local p = params {
  nodes = 128,
  matrix = { default = "", help = "a file of flows in htsim's format; by default a permutation, the same for every seed" },
  save = { default = "", help = "where to write the flows in that format" },
  htsim_pauses = { default = true, help = "pause at htsim's 15 packets" },
  store_and_forward = true,
}
local m = machine.clos {
  nodes = p.nodes, ports = math.floor((4 * p.nodes) ^ (1 / 3) + 0.5), profile = "roce", link_rate = "100Gbit/s", cable_delay = 1 * us,
  routing_delay = 0, congestion = "none", routing = "ecmp", store_and_forward = p.store_and_forward,
  pause_threshold = p.htsim_pauses and 15 * 4096 or nil,
}

local flows = {}
if p.matrix ~= "" then
  for line in io.lines(p.matrix) do
    local from, to, bytes = line:match "^(%d+)%->(%d+) .*size (%d+)"
    if from then flows[#flows + 1] = { from = m.nodes[from + 1], to = m.nodes[to + 1], bytes = tonumber(bytes) } end
  end
else
  for i, node in ipairs(m.nodes) do flows[i] = { from = node, to = node, bytes = 2 * MB } end
  local draw = 1
  for i = #flows, 2, -1 do -- Sattolo's shuffle leaves no node sending to itself
    draw = draw * 48271 % 2147483647
    local other = flows[draw % (i - 1) + 1]
    flows[i].to, other.to = other.to, flows[i].to
  end
end

if p.save ~= "" then
  local file = assert(io.open(p.save, "w"))
  file:write(("Nodes %d\nConnections %d\n"):format(p.nodes, #flows))
  for i, f in ipairs(flows) do file:write(("%d->%d id %d start 0 size %d\n"):format(f.from.id - 1, f.to.id - 1, i, f.bytes)) end
  file:close()
end

local packets, finishes = 0, {}
for i, flow in ipairs(traffic.flows { machine = m, flows = flows }) do
  packets, finishes[i] = packets + math.ceil(flow.bytes / 4096), flow.finish / us
end
table.sort(finishes)
local middle = (#finishes + 1) / 2
result { packets = packets, median_us = (finishes[math.floor(middle)] + finishes[math.ceil(middle)]) / 2, last_us = finishes[#finishes] }
