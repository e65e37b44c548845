-- An array of float64 goes from two ranks to three others, again and again, for --live.
-- The first transfers, in which the heap grows to its size, are not timed.
local p = params { bytes = 64e6, transfers = 20, untimed = 10 }
local m, n = machine.job { nodes = 5 }, p.bytes / 8
local port = mxn.new(m)
local function register(name, first, ranks)
  local layout = mxn.layout { shape = { n }, grid = { ranks } }
  return port:register { name = name, layout = layout, nodes = { unpack(m.nodes, first, first + ranks - 1) } }
end
local from, to = register("from", 1, 2), register("to", 3, 3)
port:connect { from = from, to = to, from_every = 1, to_every = 1 }:request()

local took = m:spmd(function(node)
  local sending = node.id <= 2
  local part = sending and from:part(node.id) or to:part(node.id - 2)
  part:fill(sending and node.id or 0)
  for _ = 1, p.untimed do part:ready { transfers = 1 } end
  local began = sim.now()
  for round = 1, p.transfers do
    if sending then part[1], part[#part] = round, round end
    part:ready { transfers = 1 }
  end
  local ended = sim.now()
  if node.id == 3 then assert(part[1] == p.transfers and part[#part] == 1) end
  if node.id == 4 then assert(part[1] == 1 and part:get(n / 2) == p.transfers and part[#part] == 2) end
  if node.id == 5 then assert(part[1] == 2 and part[#part] == p.transfers) end
  return ended - began
end)
result { bytes_per_s = p.bytes * p.transfers / math.max(unpack(took)) }
