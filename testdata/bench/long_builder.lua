-- A long run of the event builder on 160 InfiniBand nodes or 2,000 Ethernet hosts, to measure its time and memory.
local p = params {
  network = { default = "infiniband", choices = { "infiniband", "roce", "tcp" } },
  rounds = { default = 8, type = "integer", min = 1, help = "messages for each destination" },
}
local run
if p.network == "infiniband" then
  run = event_builder.run {
    machine = machine.clos { nodes = 160, levels = 2, per_switch = 20, uplinks = 20, centres = 20, profile = "hdr" },
    schedule = "shift", fragment = 100, events_per_message = 100, rate = "1MHz", arrivals = "bunches", triggers = p.rounds * 160 * 100,
  }
else
  run = event_builder.run {
    machine = machine.clos { nodes = 2000, levels = 2, per_switch = 40, uplinks = 8, centres = 4, profile = p.network },
    sources = 100, schedule = "pull", fragment = 2000, rate = "100kHz", triggers = p.rounds * 1900,
  }
end
result { rate_hz = run.rate, lost_percent = run.lost_percent, simulated_ms = sim.now() / ms }
