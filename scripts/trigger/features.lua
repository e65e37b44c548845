-- Level 2 flat out, by features in an event and buffers in a feature (thesis Figure 5.6)
local gpmimd, trigger = require "lib.gpmimd", require "lib.trigger"
local p = params {
  features = { default = { 1, 3, 5 }, type = "integer", min = 1, max = 100, help = "features in each event" },
  buffers_per_feature = { default = { 1, 3, 5 }, type = "integer", min = 1, max = 18, help = "buffers that share a feature" },
  feature_size = { default = "1KB", min = 1, help = "the size of a feature" },
  total_features = { default = 1500, type = "integer", min = 1000, max = 1e6, help = "features offered in each run" },
}

for _, width in ipairs(p.buffers_per_feature) do
  for _, features in ipairs(p.features) do
    local buffers, extractors = gpmimd.halves { sources = 18, destinations = 18, per_board = 6 }
    local run = trigger.level2(buffers, extractors, {
      events = math.ceil(p.total_features / features), features = features, feature_size = p.feature_size,
      buffers_per_feature = width, selection = "random",
    })
    result { buffers_per_feature = width, features = features, achieved_khz = run.rate / kHz, mb_per_s = run.bytes_per_second / MB }
  end
end
plot.lines { x = "features", y = "achieved_khz", by = "buffers_per_feature" }
