-- The trace that mpi/replay plays when it is given none, in SimGrid's format.

local ranks, steps, edge = 8, 4, 8192 -- doubles in the edge of a rank's grid

local lines = {}
for rank = 0, ranks - 1 do
  ---@param action string
  ---@param ... number its fields
  local function add(action, ...) lines[#lines + 1] = table.concat({ rank, action, ... }, " ") end

  -- A solver on a ring, whose middle ranks have more cells than the others.
  local left, right, flops = (rank - 1) % ranks, (rank + 1) % ranks, 20000 + 4000 * math.min(rank, ranks - rank)
  add "init"
  for _ = 1, steps do
    add("compute", flops)
    add("irecv", left, 1, edge, 0)
    add("irecv", right, 2, edge, 0)
    add("isend", right, 1, edge, 0)
    add("isend", left, 2, edge, 0)
    add("waitall", 4)
    add("allreduce", 1, 0, 0)
  end
  add "finalize"
end
return { ranks = ranks, text = table.concat(lines, "\n") }
