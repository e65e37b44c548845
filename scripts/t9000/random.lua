-- 21 sources send to 21 destinations at random across the GPMIMD machine (thesis Figure 3.6b)
local gpmimd = require "lib.gpmimd"
local p = params {
  uplinks = { default = { 1, 2, 3, 4 }, type = "integer", min = 1, max = 8, help = "links from each board to the centre stage" },
  networks = { default = 1, type = "integer", min = 1, max = 4, help = "parallel Clos networks" },
  size = { default = 1024, type = "size", help = "the message on each virtual link" },
  virtual_links = { default = 5, type = "integer", min = 1, max = 20, help = "channels of a pair in each network" },
  duration = { default = "40ms", min = "1ms", help = "how long to measure" },
}

for _, uplinks in ipairs(p.uplinks) do
  local sources, destinations, m = gpmimd.halves { sources = 21, destinations = 21, uplinks = uplinks, networks = p.networks }
  local message, received = blob(p.size), 0
  for _, source in ipairs(sources) do
    local sends = {} -- for each destination, a function for each virtual link
    for i, destination in ipairs(destinations) do
      sends[i] = {}
      for k = 1, p.virtual_links * p.networks do
        local channel = m:channel(source, destination)
        sends[i][k] = function() channel:send(message) end
        destination:spawn({ name = "sink", daemon = true }, function()
          while channel:recv() do received = received + p.size end
        end)
      end
    end
    local random = sim.random(source.name)
    source:spawn({ name = "source", daemon = true }, function()
      while true do sim.par(random:choice(sends)) end
    end)
  end
  sim.sleep(p.duration / 10)
  received = 0
  sim.sleep(p.duration)
  result { centre_links = 3 * uplinks * p.networks, mb_per_s = received / p.duration / MB }
end
plot.lines { x = "centre_links", y = "mb_per_s" }
