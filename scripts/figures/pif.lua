-- Each of these figures set one parameter, so none is a prediction. docs/models/pif.md says which.
local memo = "Bernecky, Interface between Two Parallel Computers, "

local function write_rate(name, row, published)
  return {
    name = "pif/" .. name, source = memo .. "Figure 7", published = published, tolerance_percent = 2, role = "calibration",
    script = "double-buffer/write-rates", params = {},
    model = function(rows) return rows[row].mb_per_s end,
  }
end

return {
  write_rate("write-constant", 1, 5.22),
  write_rate("write-counter", 2, 4.50),
  write_rate("write-counter-unoptimised", 3, 1.77),
  {
    name = "pif/end-to-end", source = memo .. "section 4", published = 3.5, tolerance_percent = 2, role = "calibration",
    script = "double-buffer/throughput", params = { size = "2MiB", rounds = 6 },
    model = function(rows) return rows[1].mb_per_s end,
  },
}
