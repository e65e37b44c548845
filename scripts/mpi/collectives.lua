-- The time of an MPI collective against its size, by each algorithm and by a library's own choice
local machines = require "lib.machines"

---@param collective string
---@return boolean
local function reduces(collective) return (collective:find "reduce" or collective:find "scan") ~= nil end

local p = machines.params("infiniband", {
  collective = { default = "allreduce", choices = { "barrier", "bcast", "reduce", "allreduce", "gather", "scatter", "allgather",
    "reduce_scatter_block", "reduce_scatter", "scan", "exscan", "alltoall" } },
  size = { default = { 8, 128, 2048, 32768, 524288 }, type = "size", help = "the whole value, or the block of one rank",
    unused = function(p) return p.collective == "barrier" and "in a barrier" end },
  algorithm = { default = { "all" },
    help = "algorithms by name; mpich, openmpi or cray for that library's choice; or all, which leaves out cray" },
  rate = { type = "rate", help = "the rate at which a core reduces; by default the profile's, or else 5 GB/s",
    unused = function(p) return not reduces(p.collective) and "where nothing is reduced" end },
  nodes = { default = 8, type = "integer", min = 1 },
  per_node = { default = 4, type = "integer", min = 1, help = "ranks on each node" },
})

local libraries = { mpich = true, openmpi = true, cray = true }
local rows = { algorithm = {}, library = {} }
local rooted = ({ bcast = true, reduce = true, gather = true, scatter = true })[p.collective]

---Times one call, which all ranks make at once.
---@param name string an algorithm or a library
---@param size number
local function measure(name, size)
  sim.reset()
  local arguments, chosen = { blob(size) }, nil
  if p.collective == "barrier" then arguments = {} end
  if reduces(p.collective) then table.insert(arguments, "sum") end
  if rooted then table.insert(arguments, 1) end
  table.insert(arguments, { algorithm = not libraries[name] and name or nil, rate = reduces(p.collective) and p.rate or nil })
  local options = { machine = machines.build(p, p.nodes, p.per_node), ranks = p.nodes * p.per_node, per_node = p.per_node,
    library = libraries[name] and name or nil }
  local slowest, sum = 0, 0
  mpi.run(options, function(comm)
    comm[p.collective](comm, unpack(arguments))
    chosen, slowest, sum = comm:algorithm(), sim.now(), sum + sim.now()
  end)
  local row = { algorithm = name, bytes = size, ran = chosen, slowest_us = slowest / us, mean_us = sum / options.ranks / us }
  result(row)
  table.insert(rows[libraries[name] and "library" or "algorithm"], row)
end

for _, asked in ipairs(p.algorithm) do
  for _, name in ipairs(asked == "all" and { "mpich", "openmpi", unpack(mpi.algorithms(p.collective)) } or { asked }) do
    for _, size in ipairs(p.collective == "barrier" and { 0 } or p.size) do measure(name, size) end
  end
end

-- A library's line would hide those of the algorithms that it chooses, so each kind has a plot.
for kind, data in pairs(rows) do
  local title = ("%s on %d nodes of %d ranks, by %s"):format(p.collective, p.nodes, p.per_node, kind)
  if #data > 0 and p.collective == "barrier" then
    plot.lines { x = "algorithm", y = "slowest_us", title = title, data = data }
  elseif #data > 0 then
    plot.lines { x = "bytes", y = "slowest_us", by = "algorithm", log_x = true, log_y = true, title = title, data = data }
  end
end
