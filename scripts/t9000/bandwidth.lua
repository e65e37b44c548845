-- One link's bandwidth against message size and virtual links (thesis Figure 3.2)
local streams = require "lib.streams"
local p = params {
  size = { default = { 4, 32, 33, 64, 65, 128, 256, 1024 }, type = "size", help = "message sizes" },
  virtual_links = { default = { 1, 2, 3, 4, 5 }, type = "integer", min = 1, max = 1000, help = "channels on the link" },
  via = { default = "cable", choices = { "cable", "switch" }, help = "what joins the two nodes" },
  clock = { default = "20MHz", help = "the T9000s' clock; at 30MHz and above the link is the limit" },
  both_ways = { default = false, help = "send in both directions, and count both" },
}

for _, count in ipairs(p.virtual_links) do
  for _, size in ipairs(p.size) do
    local a, b = streams.two_nodes(p.via, 1, { clock = p.clock })
    local meter = streams.meter(streams.rounds(size, 300))
    meter:pour(a, b, size, count)
    if p.both_ways then meter:pour(b, a, size, count) end
    result { virtual_links = count, bytes = size, mb_per_s = meter:rate() * size / MB }
  end
end
plot.lines { x = "bytes", y = "mb_per_s", by = "virtual_links", log_x = true }
