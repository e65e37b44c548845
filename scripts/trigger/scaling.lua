-- Level 2 flat out, by the number of buffers and feature extractors (thesis Figure 5.7)
local gpmimd, trigger = require "lib.gpmimd", require "lib.trigger"
local p = params {
  nodes = { default = { 3, 6, 9, 12, 15, 18 }, type = "integer", min = 2, max = 18, help = "buffers, and as many extractors" },
  feature_size = { default = { 200, 1200 }, type = "size", min = 1, help = "the sizes of a feature" },
  networks = { default = 1, type = "integer", min = 1, max = 4, help = "parallel Clos networks" },
  events = { default = 800, type = "integer", min = 10, max = 1e6, help = "events offered in each run" },
}

for _, size in ipairs(p.feature_size) do
  for _, nodes in ipairs(p.nodes) do
    local buffers, extractors = gpmimd.halves { sources = nodes, destinations = nodes, per_board = 6, networks = p.networks }
    local run = trigger.level2(buffers, extractors, {
      events = p.events, features = 3, feature_size = size, buffers_per_feature = 2, selection = "random",
    })
    result { feature_bytes = size, nodes = nodes, achieved_khz = run.rate / kHz, mb_per_s = run.bytes_per_second / MB }
  end
end
plot.lines { x = "nodes", y = "achieved_khz", by = "feature_bytes" }
