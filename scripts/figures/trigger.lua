-- Chapter 5 of Heeley's thesis: the ATLAS triggers and benchmarks.
local figures = require "lib.figures"
local list, cell = {}, figures.cell
local function from(...) return figures.heeley(list, ...) end

for _, size in ipairs { 200, 600, 1200 } do
  local past_saturation = 120 * MB / (3 * size)
  local add = from("Figure 5.4", 12, "trigger/level2", { feature_size = size, rate = { past_saturation }, events = 1500 })
  add("level2/feature/" .. size .. "B", 70, "prediction", cell("mb_per_s"))
end

local add = from("Figure 5.5", 12, "trigger/round-robin", { feature_size = { 600 } })
add("level2/round-robin/one-virtual-link", 107.7, "known_gap", cell("mb_per_s", { links_per_pair = 1 }))
add("level2/round-robin/five-virtual-links", 107.7, "calibration", cell("mb_per_s", { links_per_pair = 5 }))

add = from("Figure 5.6", 12, "trigger/features", { features = { 3 }, buffers_per_feature = { 1, 5 }, total_features = 4500 })
add("level2/buffers/1", 77, "prediction", cell("mb_per_s", { buffers_per_feature = 1 }))
add("level2/buffers/5", 63, "calibration", cell("mb_per_s", { buffers_per_feature = 5 }))

add = from("Figure 5.7", 12, "trigger/scaling", { nodes = { 18 }, events = 1500 })
add("level2/scaling/200B", 100, "calibration", cell("achieved_khz", { feature_bytes = 200 }))
add("level2/scaling/1200B", 20, "prediction", cell("achieved_khz", { feature_bytes = 1200 }))

add = from("Figure 5.11", 5, "trigger/level3", { settling = 0, events = 1 })
add("level3/first-event", 3, "calibration", cell("first_event_ms"))

add = from("Table 5.3", 6, "atlas/one-way")
for _, row in ipairs { { 1, 6.6 }, { 64, 16.9 }, { 256, 56.9 }, { 1024, 216.9 } } do
  add("atlas/one-way/" .. row[1] .. "B", row[2], "prediction", cell("time_us", { bytes = row[1] }))
end

add = from("Table 5.5", 6, "atlas/push-farm")
for _, row in ipairs { { 2, 41.2 }, { 4, 50.5 }, { 6, 60.8 }, { 8, 70.4 } } do
  add("atlas/push-farm/" .. row[1], row[2], "calibration", cell("time_us", { senders = row[1] }))
end

return list
