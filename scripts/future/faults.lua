-- Level-2 throughput after links to the centre stage have failed and the network has been relabelled
local future = require "lib.future"
local p = future.params {
  failures = { default = { 0, 1, 2, 3 }, type = "integer", min = 0, max = 3, help = "uplinks cut, of the first switch's four" },
}

for _, failures in ipairs(p.failures) do
  local m = future.clos(p.nodes, {})
  local links = m.switches[1].links
  for i = 1, failures do links[#links + 1 - i]:fail() end
  m:relabel()
  result { failures = failures, sound = m:check() == true, mb_per_s = future.level2(m, { duration = p.duration }) / MB }
end
plot.lines { x = "failures", y = "mb_per_s" }
