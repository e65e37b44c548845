-- A collective as OSU's and Intel's benchmarks time it, on a measured cluster or a profile of your own
local p = params {
  profile = { default = "abci", help = "abci, alaska, archer2, or a file that weft calibrate wrote; each core has a rank" },
  collective = { default = "allreduce", choices = { "allreduce", "bcast", "reduce", "allgather", "alltoall" } },
  nodes = { default = { 1, 2, 4, 8 }, type = "integer", min = 1 },
  size = { default = { 8, 256, 4096, 65536 }, type = "size", help = "the whole value, or the block of one rank" },
}

local calls = {
  allreduce = function(comm, value) comm:allreduce(value, "sum", { element = 4 }) end,
  reduce = function(comm, value) comm:reduce(value, "sum", 1, { element = 4 }) end,
  bcast = function(comm, value) comm:bcast(value, 1) end,
  allgather = function(comm, value) comm:allgather(value) end,
  alltoall = function(comm, value) comm:alltoall(value) end,
}

-- How unevenly the ranks leave a barrier depends on the call before it, unless they all end that together.
local rounds = (p.collective == "alltoall" or p.collective == "allgather") and 1 or 2

for _, nodes in ipairs(p.nodes) do
  for _, bytes in ipairs(p.size) do
    sim.reset()
    local times = mpi.run({ machine = machine.loggp { nodes = nodes, profile = p.profile } }, function(comm)
      local began
      for _ = 1, rounds do
        comm:barrier()
        began = sim.now()
        calls[p.collective](comm, blob(bytes))
      end
      return sim.now() - began
    end)
    local sum, slowest = 0, 0
    for _, time in ipairs(times) do sum, slowest = sum + time, math.max(slowest, time) end
    result { nodes = nodes, ranks = #times, bytes = bytes, mean_us = sum / #times / us, slowest_us = slowest / us }
  end
end
plot.lines { x = "bytes", y = "mean_us", by = "nodes", log_x = true, log_y = true }
