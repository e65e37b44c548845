-- Level 2 flat out, by the messages that a buffer may send at once (thesis Figure 5.8)
local gpmimd, trigger = require "lib.gpmimd", require "lib.trigger"
local p = params {
  virtual_links = { default = { 1, 2, 3, 4, 5, 6, 8, 10 }, type = "integer", min = 1, max = 100, help = "messages at once" },
  feature_size = { default = "1KB", min = 1, help = "the size of a feature" },
  events = { default = 500, type = "integer", min = 10, max = 1e6, help = "events offered in each run" },
}

for _, count in ipairs(p.virtual_links) do
  local buffers, extractors = gpmimd.halves { sources = 18, destinations = 18, per_board = 6 }
  local run = trigger.level2(buffers, extractors, {
    events = p.events, features = 3, feature_size = p.feature_size, buffers_per_feature = 1, selection = "random",
    virtual_links = count,
  })
  result { virtual_links = count, achieved_khz = run.rate / kHz, mb_per_s = run.bytes_per_second / MB }
end
plot.lines { x = "virtual_links", y = "achieved_khz" }
