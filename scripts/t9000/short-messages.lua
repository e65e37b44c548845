-- How many short messages one T9000 can send each second (thesis Figures 3.9 and 3.10)
local streams = require "lib.streams"
local p = params {
  size = { default = { 4, 16, 32, 36, 64 }, type = "size", help = "message sizes" },
  links = { default = { 1, 4 }, type = "integer", min = 1, max = 4, help = "physical links" },
  virtual_links = { default = { 1, 2, 5, 10 }, type = "integer", min = 1, max = 1000, help = "channels on each link" },
}

for _, links in ipairs(p.links) do
  for _, count in ipairs(p.virtual_links) do
    for _, size in ipairs(p.size) do
      local a, b = streams.two_nodes("switch", links)
      local meter = streams.meter(streams.rounds(size, 100))
      meter:pour(a, b, size, links * count)
      result { links = links, virtual_links = count, bytes = size, rate_khz = meter:rate() / kHz }
    end
  end
end
plot.lines { x = "bytes", y = "rate_khz", by = { "links", "virtual_links" } }
