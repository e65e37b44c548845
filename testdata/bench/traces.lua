-- Writes one of the traces that weft replays beside its peers, or with no folder, plays it
local p = params {
  kind = { default = "halo", choices = { "dissemination", "alltoall", "halo", "allreduce" } },
  ranks = { default = 64, type = "integer", min = 2 },
  steps = { default = 185, type = "integer", help = "of the halo exchange" },
  folder = { help = "where to save it, as a file called trace" },
}

local lines = {}
local function line(format, ...) lines[#lines + 1] = format:format(...) end

-- Each of these writes one rank. The first two are GOAL, and the others SimGrid's actions.
local kinds = {}

function kinds.dissemination(rank)
  local label, distance = 0, 1
  while distance < p.ranks do
    line("l%d: send 8b to %d tag 0", label + 1, (rank + distance) % p.ranks)
    if label > 0 then line("l%d requires l%d", label + 1, label) end
    line("l%d: recv 8b from %d tag 0", label + 2, (rank - distance) % p.ranks)
    label, distance = label + 2, 2 * distance
  end
end

function kinds.alltoall(rank)
  for distance = 1, p.ranks - 1 do
    line("l%d: send 1024b to %d tag 0", 2 * distance - 1, (rank + distance) % p.ranks)
    line("l%d: recv 1024b from %d tag 0", 2 * distance, (rank - distance) % p.ranks)
  end
end

-- On a periodic square, each rank swaps 1,000 doubles with four neighbours and then joins in a sum.
-- As in a recording, it computes between calls.
function kinds.halo(rank)
  local side = math.floor(math.sqrt(p.ranks))
  assert(side * side == p.ranks, "the ranks of a halo exchange must make a square")
  local x, row = rank % side, rank - rank % side
  local neighbours = { row + (x + 1) % side, row + (x - 1) % side, (rank + side) % p.ranks, (rank - side) % p.ranks }
  for _ = 1, p.steps do
    for _, call in ipairs { { "irecv", { 1, 0, 3, 2 } }, { "isend", { 0, 1, 2, 3 } } } do
      for i, neighbour in ipairs(neighbours) do
        line("%d compute %d", rank, math.random(1500, 4500))
        line("%d %s %d %d 1000 0", rank, call[1], neighbour, call[2][i])
      end
    end
    line("%d waitall 8", rank)
    line("%d compute %d", rank, math.random(15000, 25000))
    line("%d allreduce 1 0 0", rank)
  end
end

function kinds.allreduce(rank) line("%d allreduce 1 0 0", rank) end

local function save(name)
  local file = assert(io.open(p.folder .. "/" .. name, "w"))
  assert(file:write(table.concat(lines, "\n"), "\n"))
  assert(file:close())
  lines = {}
end

local goal, files = p.kind == "dissemination" or p.kind == "alltoall", {}
if goal then line("num_ranks %d", p.ranks) end
for rank = 0, p.ranks - 1 do
  line(goal and "\nrank %d {" or "%d init", rank)
  kinds[p.kind](rank)
  line(goal and "}" or "%d finalize", rank)
  if p.folder and p.kind == "halo" then -- a file for each rank and an index, as SimGrid writes them
    files[rank + 1] = ("rank-%d.txt"):format(rank + 1)
    save(files[rank + 1])
  end
end

if p.folder then
  lines = files[1] and files or lines
  save("trace")
else
  local m = machine.loggp { nodes = p.ranks, latency = "2.5us", overhead = "1.5us", gap = "1us", bandwidth = "1GB/s" }
  result { messages = mpi.replay { machine = m, text = table.concat(lines, "\n") }.messages }
end
