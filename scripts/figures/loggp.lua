-- The measurements that the built-in LogGP profiles are fitted to.
local figures = {}

local function add(profile, bytes, column, published, source)
  figures[#figures + 1] = {
    name = ("loggp/%s/%d/%s"):format(profile, bytes, column), source = source, published = published,
    tolerance_percent = 2, role = "calibration", script = "loggp/ping-pong", params = { profile = profile, size = bytes },
    model = function(rows) return rows[1][column] end,
  }
end

add("myrinet", 0, "latency_us", 14.4, "RTI-Kit manual, FM-Lib")
add("myrinet", 65536, "stream_mb_per_s", 17.1, "RTI-Kit manual, FM-Lib")
for _, row in ipairs { { "sgi", 132.2, 239.6 }, { "sp2", 164.1, 326.2 }, { "meiko", 257, 392 } } do
  add(row[1], 1, "latency_us", row[2], "Heeley, Table 5.3")
  add(row[1], 1024, "latency_us", row[3], "Heeley, Table 5.3")
end

local shorthand = require "lib.figures"
local farm = shorthand.heeley(figures, "Table 5.5", 6, "atlas/push-farm", { machine = "meiko", overlap = true, senders = { 2, 4, 8 } })
for _, row in ipairs { { 2, 217 }, { 4, 286 }, { 8, 453 } } do
  farm("loggp/meiko/push-farm/" .. row[1], row[2], "calibration", shorthand.cell("time_us", { senders = row[1] }))
end
return figures
