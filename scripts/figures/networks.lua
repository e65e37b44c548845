-- InfiniBand and Ethernet. docs/validation.md says how each set-up is read.
local cell, testbeds = require("lib.figures").cell, require "lib.testbeds"
local list = {}

-- Returns a function that adds a figure from one run of a script.
local function from(source, script, arguments)
  return function(name, published, tolerance, role, model)
    list[#list + 1] = {
      name = name, source = source, published = published, tolerance_percent = tolerance, role = role,
      script = script, params = arguments, model = model, bound = name:match "/(at%-%l+)$",
    }
  end
end

local function ratio(above, below) return function(rows) return above(rows) / below(rows) end end

-- The math.min or math.max of a column, over the rows that pass a test.
local function extreme(pick, column, wanted)
  return function(rows)
    local found
    for _, row in ipairs(rows) do
      if wanted(row) then found = pick(found or row[column], row[column]) end
    end
    return assert(found, "the experiment gave no such row")
  end
end

local add = from("a public perftest log", "ethernet/writes")
for _, row in ipairs { { "2KiB", 2 * KiB, 95.29 }, { "4KiB", 4 * KiB, 97.65 }, { "64KiB", 64 * KiB, 98.01 }, { "8MiB", 8 * MiB, 98.03 } } do
  add("roce/writes/mtu-4096/" .. row[1], row[3], 0.5, "calibration", cell("gbit_per_s", { mtu = 4096, bytes = row[2] }))
end
add("roce/writes/mtu-1024/1MiB", 92.58, 0.5, "calibration", cell("gbit_per_s", { mtu = 1024, bytes = MiB }))

for _, row in ipairs { { 100, 98.4, "linux-rdma/perftest, a user's log" }, { 200, 196.6, "Azure/aks-rdma-infiniband, expected output" } } do
  add = from(row[3], "infiniband/writes")
  add(("infiniband/writes/%dGbit"):format(row[1]), row[2], 2, "prediction",
    cell("gbit_per_s", { link_gbit_per_s = row[1], bytes = 64 * KiB }))
end

add = from("Zhu et al. 2015, Figures 3 and 8", "ethernet/parking-lot")
local function near_sender(column) return cell(column, { congestion = "none", rack = 4 }) end
local function far_senders(row) return row.congestion == "none" and row.rack < 4 end
local function with_dcqcn(row) return row.congestion ~= "none" end
add("dcqcn/parking-lot/pfc/local-most-gbit", 20, 12, "prediction",
  function(rows) return testbeds.on_the_wire(near_sender "most_gbit_per_s"(rows), 1024) end)
add("dcqcn/parking-lot/pfc/local-least-over-others-most/at-least", 1, 1, "prediction",
  ratio(near_sender "least_gbit_per_s", extreme(math.max, "most_gbit_per_s", far_senders)))
add("dcqcn/parking-lot/dcqcn/largest-over-smallest-share", 1, 12, "prediction",
  ratio(extreme(math.max, "mean_gbit_per_s", with_dcqcn), extreme(math.min, "mean_gbit_per_s", with_dcqcn)))

add = from("Zhu et al. 2015", "ethernet/dcqcn-incast")
for _, senders in ipairs { 1, 2, 4, 8, 19 } do
  add(("dcqcn/incast/gbit/%d/at-least"):format(senders), 39, 3, "calibration", cell("wire_gbit_per_s", { senders = senders }))
end
for _, senders in ipairs { 2, 4, 8, 19 } do
  add(("dcqcn/incast/queue-kb/%d/at-most"):format(senders), 100, 12, senders == 2 and "prediction" or "known_gap",
    cell("max_queue_kb", { senders = senders }))
end

local alizadeh = "Alizadeh et al. 2010"
add = from(alizadeh, "ethernet/dctcp-queue")
for _, flows in ipairs { 2, 20 } do
  local function name(pattern) return "dctcp/long-flows/" .. pattern:format(flows) end
  local tcp, dctcp = { congestion = "reno", flows = flows }, { congestion = "dctcp", flows = flows }
  add(name "gbit/tcp/%d", 0.95, 2, "prediction", cell("gbit_per_s", tcp))
  add(name "gbit/dctcp/%d", 0.95, 2, "prediction", cell("gbit_per_s", dctcp))
  add(name "dctcp-queue-packets/%d", 20 + flows, 12, flows == 2 and "prediction" or "known_gap", cell("max_packets", dctcp))
  add(name "tcp-queue/kb/%d", 700, 12, "calibration", cell("max_queue_kb", tcp))
  add(name "tcp-queue/over-dctcp/%d/at-least", 10, 1, "calibration",
    ratio(cell("median_packets", tcp), cell("median_packets", dctcp)))
end

-- The fewest servers of a sweep at which a tenth of the queries meet a timeout, or else a step beyond the sweep.
local function onset(rows)
  for _, row in ipairs(rows) do
    if row.timed_out >= 0.1 then return row.servers end
  end
  return rows[#rows].servers + 5
end

for _, min_rto in ipairs { "10ms", "300ms" } do
  local function name(figure) return ("dctcp/incast/%s/%s"):format(figure, min_rto) end
  local function sweep(congestion, servers, buffer)
    return from(alizadeh, "ethernet/tcp-incast", { min_rto = min_rto, congestion = congestion, servers = servers, port_buffer = buffer })
  end
  add = sweep("reno", { 1, 5, 10, 15, 20 })
  add(name "floor-ms", 8, 12, "calibration", cell("least_ms", { servers = 1 }))
  add(name "tcp-onset", 10, 12, "calibration", onset)
  sweep("dctcp", { 30, 35, 40, 45, 50, 55 })(name "dctcp-onset/100-packets", 35, 12, "known_gap", onset)
  sweep("dctcp", { 25, 30, 35, 40 }, "100KB")(name "dctcp-onset/100KB", 35, 12, "calibration", onset)
end

add = from(alizadeh, "ethernet/tcp-incast", { port_buffer = 0, servers = { 10, 20, 30, 40 } })
local most_late = extreme(math.max, "timed_out", function(row) return row.congestion == "dctcp" end)
add("dctcp/incast/shared/dctcp/percent-without-timeout", 100, 0, "prediction", function(rows) return 100 * (1 - most_late(rows)) end)
add("dctcp/incast/shared/tcp/timeouts/at-least", 1, 0, "prediction", cell("timeouts", { congestion = "reno", servers = 40 }))

add = from("Guo et al. 2016, at second hand", "ethernet/two-pods")
add("roce/two-pods/long-flows/capacity-percent", 60, 12, "known_gap", cell "capacity_percent")
add("roce/two-pods/percent-not-dropped", 100, 0, "prediction", function(rows) return 100 * (1 - rows[1].dropped / rows[1].packets) end)

add = from("Guo et al. 2016, at second hand", "ethernet/two-pods", { bytes = "256KB", congestion = "none" })
add("roce/two-pods/equal-transfers/capacity-percent", 60, 12, "calibration", cell "capacity_percent")

return list
