-- Fast Messages on Myrinet. The profile's latency and bandwidth are these two figures, so both are
-- calibrations: they show that FM-Lib's header and handlers add little to them.

local source = "RTI-Kit manual, FM-Lib (SPARCstation 20s, LANai 4.1)"

return {
  {
    name = "fm/latency_us", source = source, published = 14.4, tolerance_percent = 5, role = "calibration",
    script = "lbts/fm", params = { size = "0B" }, model = function(rows) return rows[1].latency_us end,
  },
  {
    name = "fm/mb_per_s", source = source, published = 17.1, tolerance_percent = 5, role = "calibration",
    script = "lbts/fm", params = { size = "8KiB" }, model = function(rows) return rows[1].mb_per_s end,
  },
}
