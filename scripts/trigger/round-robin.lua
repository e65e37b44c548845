-- Level 2 flat out, with the buffers of each event chosen in turn (thesis Figure 5.5)
local gpmimd, trigger = require "lib.gpmimd", require "lib.trigger"
local p = params {
  feature_size = { default = { 200, 600, 1200 }, type = "size", min = 1, help = "the sizes of a feature" },
  links_per_pair = { default = { 1, 5 }, type = "integer", min = 1, max = 5, help = "virtual links from a buffer to each extractor" },
  events = { default = 600, type = "integer", min = 10, max = 1e6, help = "events offered in each run" },
}

-- Buffers and extractors rotate in step, so each buffer always sends to the same extractor.
-- It can then keep several messages in flight only if the pair has several virtual links.
for _, links in ipairs(p.links_per_pair) do
  for _, size in ipairs(p.feature_size) do
    local buffers, extractors = gpmimd.halves { sources = 18, destinations = 18, per_board = 6 }
    local run = trigger.level2(buffers, extractors, {
      events = p.events, features = 3, feature_size = size, buffers_per_feature = 1, selection = "round_robin",
      links_per_pair = links,
    })
    result { links_per_pair = links, feature_bytes = size, achieved_khz = run.rate / kHz, mb_per_s = run.bytes_per_second / MB }
  end
end
plot.lines { x = "feature_bytes", y = "mb_per_s", by = "links_per_pair" }
