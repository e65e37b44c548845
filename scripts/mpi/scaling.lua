-- Strong and weak scaling of a solver that exchanges a halo and reduces a residual at every step
local machines = require "lib.machines"
local p = machines.params("infiniband", {
  nodes = { default = { 1, 2, 4, 8, 16, 32 }, type = "integer", min = 1 },
  per_node = { default = { 4, 16 }, type = "integer", min = 1, help = "ranks on each node" },
  scaling = { default = { "strong", "weak" }, choices = { "strong", "weak" },
    help = "strong shares one grid among all the nodes, and weak gives each node that much" },
  side = { default = 1024, type = "integer", min = 1, help = "rows and columns of float64 in that grid" },
  cell = { default = "2ns", help = "a core's time for one cell in one step" },
  steps = { default = 3, type = "integer", min = 1 },
  library = { choices = { "mpich", "openmpi", "cray" }, help = "whose allreduce to follow; by default the profile's, or mpich" },
})

---Swaps edges with four neighbours on a periodic grid of ranks, as square as their number allows.
---@param comm mpi_comm
---@param side number of the whole grid, in cells
local function exchange_halo(comm, side)
  local rows = math.floor(math.sqrt(comm.size))
  while comm.size % rows ~= 0 do rows = rows - 1 end
  local columns = comm.size / rows
  local row, column = math.floor((comm.rank - 1) / columns), (comm.rank - 1) % columns
  local function neighbour(down, right) return (row + down) % rows * columns + (column + right) % columns + 1 end

  local requests = {}
  for tag, way in ipairs { { 1, 0 }, { -1, 0 }, { 0, 1 }, { 0, -1 } } do
    local to, edge = neighbour(way[1], way[2]), math.ceil(side / (way[1] == 0 and rows or columns))
    if to ~= comm.rank then
      table.insert(requests, comm:irecv { from = neighbour(-way[1], -way[2]), tag = tag })
      table.insert(requests, comm:isend(to, blob(8 * edge), { tag = tag }))
    end
  end
  mpi.wait_all(requests)
end

for _, scaling in ipairs(p.scaling) do
  for _, per_node in ipairs(p.per_node) do
    for _, nodes in ipairs(p.nodes) do
      sim.reset()
      local ranks, side = nodes * per_node, p.side * (scaling == "weak" and math.sqrt(nodes) or 1)
      local compute, halo, allreduce = side * side / ranks * p.cell, 0, 0
      mpi.run({ machine = machines.build(p, nodes, per_node), ranks = ranks, per_node = per_node, library = p.library }, function(comm)
        for _ = 1, p.steps do
          local began = sim.now()
          exchange_halo(comm, side)
          halo = halo + (sim.now() - began)
          comm:compute(compute)
          began = sim.now()
          assert(comm:allreduce(1, "sum") == ranks)
          allreduce = allreduce + (sim.now() - began)
        end
      end)
      local each = sim.now() / p.steps
      result {
        scaling = scaling, per_node = per_node, nodes = nodes, ranks = ranks, step_us = each / us, compute_us = compute / us,
        halo_us = halo / ranks / p.steps / us, allreduce_us = allreduce / ranks / p.steps / us,
        efficiency = each > 0 and compute / each or 1,
      }
    end
  end
end
plot.lines { x = "nodes", y = "step_us", by = { "scaling", "per_node" }, log_x = true, log_y = true }
plot.lines { x = "nodes", y = "efficiency", by = { "scaling", "per_node" }, log_x = true }
