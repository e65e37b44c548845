-- The level-2 trigger with its supervisor and its global stage (thesis 5.2.2, Figure 5.2)
local latencies, machines, supervisor = require "lib.latencies", require "lib.machines", require "lib.supervisor"
local p = machines.params("clos", {
  rate = { default = { 20e3, 100e3 }, type = "frequency", min = 1, max = 1e9, help = "level-1 rates" },
  supervisors = { default = { 1, 2, 4 }, type = "integer", min = 1, max = 100, help = "supervisors, which take events in turn" },
  buffers = { default = 18, type = "integer", min = 1, max = 1000, help = "read-out buffers" },
  extractors = { default = 18, type = "integer", min = 1, max = 1000, help = "feature extractors" },
  globals = { default = 6, type = "integer", min = 1, max = 1000, help = "global processors" },
  features = { default = 3, type = "integer", min = 1, max = 100, help = "features in each event" },
  feature_size = { default = "200B", min = 1, help = "the size of a feature" },
  buffers_per_feature = { default = 2, type = "integer", min = 1, help = "buffers that share a feature" },
  result_size = { default = "32B", help = "what an extractor sends to the global stage" },
  assignment = { default = "5us", help = "a supervisor's time to choose an event's processors" },
  extraction = { default = "20us", help = "an extractor's time on a feature" },
  combination = { default = "20us", help = "a global processor's time on an event" },
  depth = { default = 100, type = "integer", min = 1, max = 1e6, help = "events that the buffers can hold" },
  discard_batch = { default = 16, type = "integer", min = 1, help = "decisions in each message that frees the buffers" },
  events = { default = 750, type = "integer", min = 10, max = 1e6, help = "events in each run" },
})

local o = { selection = "random" }
for key, value in pairs(p) do o[key] = value end
for _, supervisors in ipairs(p.supervisors) do
  for _, rate in ipairs(p.rate) do
    sim.reset { seed = sim.seed() }
    local nodes, taken = machines.build(p, p.buffers + p.extractors + p.globals + supervisors).nodes, 0
    local function take(count)
      taken = taken + count
      return { unpack(nodes, taken - count + 1, taken) }
    end
    o.rate = rate
    local run = supervisor.run({
      buffers = take(p.buffers), extractors = take(p.extractors), globals = take(p.globals), supervisors = take(supervisors),
    }, o)
    local times = latencies.add({}, run.latencies)
    result {
      supervisors = supervisors, attempted_khz = rate / kHz, achieved_khz = run.rate / kHz, lost_percent = 100 * run.lost,
      supervisor_khz = run.messages / kHz, latency_us = times.mean_us, p99_us = times.p99_us,
    }
  end
end
plot.lines { x = "attempted_khz", y = "achieved_khz", by = "supervisors" }
