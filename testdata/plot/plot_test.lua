-- The plot module.

local rows = { { size_bytes = 1, time_us = 2, link = "a" }, { size_bytes = 10, time_us = 30, link = "b" } }

local function contains(text, part) assert(text:find(part, 1, true), text) end

test("labels come from the columns' names", function()
  local text = plot.lines { data = rows, x = "size_bytes", y = "time_us", by = "link", log_x = true }:text()
  contains(text, "time (µs) against size (bytes)")
  contains(text, "■ b")
end)

test("a plot reads its data when it is drawn", function()
  local samples = stats.histogram()
  local figure = plot.histogram { data = samples, x_label = "late" }
  expect.error(function() figure:text() end, "no row has values")
  samples:add(3)
  contains(figure:text(), "█")
  contains(plot.histogram { data = { 1, 2, 2 } }:text(), "█")
end)

test("mistakes raise", function()
  expect.error(function() plot.lines { x = "a" } end, '"y" is required')
  expect.error(function() plot.lines { x = "a", y = {} } end, "at least one")
  expect.error(function() plot.lines { x = "a", y = { "b", "c" }, error = "d" } end, "one column for each")
  expect.error(function() plot.heatmap { x = "a", y = "b", z = "c", data = stats.histogram() } end, "expected a list")
  expect.error(function() plot.lines { data = { 1 }, x = "a", y = "b" }:text() end, "row 1")
  expect.error(function() plot.lines { data = rows, x = "size_byte", y = "time_us" }:text() end, "size_bytes")
  expect.error(function() plot.histogram { data = { 1 } }:save("a.gif") end, "%.svg")
end)
