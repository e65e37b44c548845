-- The figures that the FLink slides conclude with. Both are parameters, so they check the mechanism and predict nothing.
local source = "FLink - a high speed PC network interface, Conclusions"
return {
  {
    name = "flink/mb_per_s", source = source, published = 66, tolerance_percent = 2, role = "calibration",
    script = "flink/link", params = {}, model = function(rows) return rows[3].mb_per_s end,
  },
  {
    name = "flink/pass_through_ns", source = source, published = 300, tolerance_percent = 2, role = "calibration",
    script = "flink/link", params = {}, model = function(rows) return rows[3].pass_through_ns end,
  },
}
