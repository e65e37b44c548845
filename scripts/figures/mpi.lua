-- Collectives on two or more nodes of three clusters, in microseconds, averaged over the ranks.
-- The clusters' profiles are fitted to point-to-point and single-node results alone.
local cell = require("lib.figures").cell
local figures = {}

local sources = { abci = "AIST, ABCI 2.0 benchmarks", alaska = "StackHPC, hpc-tests", archer2 = "EPCC, ARCHER benchmarks" }
local gap, chosen = "known_gap", "calibration"

---@param times number[] one for each size
---@param roles? table<integer, string> by size, where it is not a prediction
---@param sizes? integer[]
local function add(profile, collective, nodes, times, roles, sizes)
  sizes = sizes or { 8, 256, 4096, 65536 }
  local params = { profile = profile, collective = collective, nodes = nodes, size = sizes }
  for i, time in ipairs(times) do
    figures[#figures + 1] = {
      name = ("mpi/%s/%s/%dB/%d-nodes"):format(profile, collective, sizes[i], nodes), source = sources[profile], published = time,
      tolerance_percent = 20, role = (roles or {})[sizes[i]] or "prediction", script = "mpi/benchmark", params = params,
      model = cell("mean_us", { bytes = sizes[i] }),
    }
  end
end

add("abci", "allreduce", 2, { 3.26, 4.49, 10.64, 73.27 }, { [65536] = chosen })
add("abci", "allreduce", 4, { 4.39, 6.26, 14.54, 88.28 })
add("abci", "bcast", 2, { 1.74, 2.71, 5.91, 52.05 })
add("abci", "bcast", 4, { 2.62, 4.16, 8.57, 58.55 })

add("archer2", "allreduce", 2, { 8.42, 14.58, 62.96, 435.84 }, { [256] = chosen })
add("archer2", "allreduce", 4, { 10.24, 17.30, 65.79, 457.23 }, { [256] = chosen })
local blocks, block_roles = { 8, 256, 1024, 2048, 4096 }, { [256] = chosen, [1024] = gap, [2048] = gap, [4096] = gap }
add("archer2", "alltoall", 2, { 66.56, 677.15, 2048.21, 2440.21, 3819.33 }, block_roles, blocks)
add("archer2", "alltoall", 4, { 137.78, 1764.87, 6361.63, 6846.50, 10470.51 }, block_roles, blocks)

local all_gaps = { [8] = gap, [256] = gap, [4096] = gap, [65536] = gap }
add("alaska", "allreduce", 2, { 5.89, 10.06, 35.68, 256.17 }, { [4096] = gap, [65536] = gap })
add("alaska", "allgather", 2, { 7.33, 33.87, 292.28, 9170.30 }, all_gaps)
add("alaska", "alltoall", 2, { 33.01, 76.90, 496.77, 13857.90 }, all_gaps)
return figures
