-- Collectives on two or more nodes of three clusters, in microseconds, averaged over the ranks.
-- The clusters' profiles are fitted to point-to-point and single-node results alone.
local cell = require("lib.figures").cell
local figures = {}

local sources = { abci = "AIST, ABCI 2.0 benchmarks", alaska = "StackHPC, hpc-tests", archer2 = "EPCC, ARCHER benchmarks" }
local sizes = { 8, 256, 4096, 65536 }
local gap, chosen = "known_gap", "calibration"

---@param times number[] for the first few sizes
---@param roles? table<integer, string> by size, where it is not a prediction
local function add(profile, collective, nodes, times, roles)
  local params = { profile = profile, collective = collective, nodes = nodes, size = { unpack(sizes, 1, #times) } }
  for i, time in ipairs(times) do
    figures[#figures + 1] = {
      name = ("mpi/%s/%s/%dB/%d-nodes"):format(profile, collective, sizes[i], nodes), source = sources[profile], published = time,
      tolerance_percent = 20, role = (roles or {})[sizes[i]] or "prediction", script = "mpi/benchmark", params = params,
      model = cell("mean_us", { bytes = sizes[i] }),
    }
  end
end

add("abci", "allreduce", 2, { 3.26, 4.49, 10.64, 73.27 }, { [65536] = gap })
add("abci", "allreduce", 4, { 4.39, 6.26, 14.54, 88.28 })
add("abci", "bcast", 2, { 1.74, 2.71, 5.91, 52.05 })
add("abci", "bcast", 4, { 2.62, 4.16, 8.57, 58.55 })

add("archer2", "allreduce", 2, { 8.42, 14.58, 62.96, 435.84 }, { [256] = chosen })
add("archer2", "allreduce", 4, { 10.24, 17.30, 65.79, 457.23 }, { [256] = chosen })
add("archer2", "alltoall", 2, { 66.56, 677.15, 3819.33 }, { [256] = chosen, [4096] = gap })
add("archer2", "alltoall", 4, { 137.78, 1764.87 }, { [256] = chosen })

add("alaska", "allreduce", 2, { 5.89, 10.06, 35.68, 256.17 }, { [4096] = gap, [65536] = gap })
add("alaska", "allgather", 2, { 7.33, 33.87, 292.28 }, { [8] = gap, [256] = gap, [4096] = gap })
add("alaska", "alltoall", 2, { 33.01, 76.90, 496.77 }, { [8] = gap, [256] = gap, [4096] = gap })
return figures
