-- The queue that long TCP and DCTCP flows keep at one port (Alizadeh et al., 2010)
local testbeds = require "lib.testbeds"
local p = params {
  flows = { default = { 2, 20 }, type = "integer", min = 1, help = "how many send to the one receiver" },
  congestion = { default = { "reno", "dctcp" }, choices = { "reno", "cubic", "dctcp" }, help = "the congestion controls" },
  k = { default = { 20 }, type = "integer", min = 1, help = "queued packets beyond which DCTCP's are marked; 65 suits 10 Gbit/s" },
  link_rate = { default = "1Gbit/s", type = "rate", help = "the rate of every link" },
  stagger = { default = "0ms", type = "time", help = "the time between the starts of the flows" },
  warmup = { default = "1s", type = "time", help = "how long the flows settle after the last has started" },
  duration = { default = "2s", type = "time", min = "1us", help = "how long to measure" },
}

local frame = testbeds.tcp_frame
for _, congestion in ipairs(p.congestion) do
  for _, k in ipairs(congestion == "dctcp" and p.k or { false }) do
    for _, flows in ipairs(p.flows) do
      local m = machine.switch(testbeds.options("alizadeh", {
        nodes = flows + 1, congestion = congestion, link_rate = p.link_rate, ecn = k and k * frame,
      }))
      local rate, fairness, queue = testbeds.long_flows(m, p)
      result {
        congestion = congestion, flows = flows, gbit_per_s = rate / Gbit, fairness = fairness, median_packets = queue.p50 / frame,
        max_packets = queue.max / frame, max_queue_kb = queue.max / KB, timeouts = m:counters().timeouts, k = k or nil,
      }
    end
  end
end
plot.lines { x = #p.k > 1 and "k" or "flows", y = "median_packets", by = #p.k > 1 and "flows" or "congestion", log_y = true }
