-- Latency and throughput of raw packets against the offered load, on a Clos of C104s
local p = params {
  nodes = { default = 64, type = "integer", min = 2, help = "nodes in the Clos" },
  packet = { default = "64B", min = 0, help = "payload of each packet" },
  pattern = { default = "uniform", choices = { "uniform", "permutation", "pairs", "hotspot" }, help = "who sends to whom" },
  routing = { default = "adaptive", choices = { "adaptive", "deterministic", "universal" }, help = "how uplinks are chosen" },
  load = { default = { 0.1, 0.2, 0.3, 0.4, 0.5, 0.7, 1 }, help = "what each source offers, as a share of its link's time" },
  duration = { default = "5ms", help = "how long to measure each load" },
}

for _, load in ipairs(p.load) do
  sim.reset()
  local run = traffic.run {
    machine = machine.clos { nodes = p.nodes, routing = p.routing },
    pattern = p.pattern, packet = p.packet, load = load, duration = p.duration, warmup = p.duration / 10,
  }
  result {
    load = load, accepted = run.accepted, mb_per_s = run.throughput / MB, saturated = run.saturated,
    transit_us = run.transit.mean / us,
    -- Past saturation, latency only measures how long the run was.
    latency_us = not run.saturated and run.latency.mean / us or nil,
    p99_us = not run.saturated and run.latency.p99 / us or nil,
  }
end
plot.lines { x = "load", y = "accepted" }
plot.lines { x = "load", y = { "transit_us", "latency_us", "p99_us" }, log_y = true }
