-- What upsets an LHCb-like linear shift on InfiniBand; modelled on the experiment, and not validated against it
local function unused_without(change)
  return function(p) return not table.concat(p.change):find(change) and "without change=" .. change end
end
local p = params {
  change = { default = { "none", "extra", "cut", "uneven", "adaptive", "extra+adaptive" },
    help = "what differs from the regular design: none, or any of extra, cut, uneven and adaptive, joined by +" },
  nodes = { default = 160, type = "integer", min = 2, max = 2000, help = "servers, which all read out and build" },
  per_switch = { default = 20, type = "integer", min = 1, max = 64, help = "servers on each leaf switch, and its uplinks" },
  extra = { default = 3, type = "integer", min = 1, max = 100, help = "the servers to add", unused = unused_without("extra") },
  uneven = { default = 0.2, min = 0, max = 1, help = "how far the sources' sizes lie to either side of the mean, as a share of it",
    unused = unused_without("uneven") },
  fragment = { default = "800B", min = 1, max = "1MB", help = "what the mean source has of one event" },
  events_per_message = { default = 1250, type = "integer", min = 1, max = 1e6, help = "events that a source packs together" },
  barrier = { default = true, help = "whether a barrier ends each phase" },
  rounds = { type = "integer", min = 1, help = "messages for each server to build; by default 1, or 5 without a barrier" },
  detail = { default = "fluid", choices = { "fluid", "packets" }, help = "packets take ten times as long" },
}

local function changes_in(text)
  local changes, known = {}, { none = true, extra = true, cut = true, uneven = true, adaptive = true }
  for word in (text .. "+"):gmatch("(.-)%+") do
    if not known[word] then error(("change=%s: %q is not none, extra, cut, uneven or adaptive"):format(text, word), 0) end
    changes[word] = true
  end
  if changes.cut and (p.per_switch == 1 or p.nodes <= p.per_switch) then
    error("change=cut needs more than one leaf switch, each with more than one uplink", 0)
  end
  return changes
end

local function cut_an_uplink(m)
  for _, link in ipairs(m.links) do
    if link.a:find("^centre") or link.b:find("^centre") then
      link:fail()
      return assert(m:relabel())
    end
  end
end

local function build(changes, nodes, detail)
  sim.reset { seed = sim.seed() }
  local m = machine.clos {
    nodes = nodes, levels = 2, per_switch = p.per_switch, uplinks = p.per_switch, centres = p.per_switch,
    profile = "hdr", detail = detail, routing = changes.adaptive and "adaptive" or "deterministic",
  }
  if changes.cut then cut_an_uplink(m) end
  return m
end

---The mean time of a few phases, which the seed picks.
local function phase_time(m, sizes)
  local steps, sampled = {}, math.min(8, #sizes - 1)
  for step = 1, #sizes - 1 do steps[step] = step end
  for _, step in ipairs { unpack(sim.random("phases"):shuffle(steps), 1, sampled) } do
    local flows = {}
    for i, size in ipairs(sizes) do
      flows[i] = { from = m.nodes[i], to = m.nodes[(i - 1 + step) % #sizes + 1], bytes = math.floor(size * p.events_per_message) + 1 }
    end
    traffic.flows { machine = m, flows = flows }
  end
  return sim.now() / sampled
end

local function measure(changes)
  local nodes, sizes, detail, queueing = p.nodes + (changes.extra and p.extra or 0), {}, p.detail, 0
  for i = 1, nodes do sizes[i] = p.fragment * (1 + (changes.uneven and p.uneven or 0) * (2 * (i - 1) / (nodes - 1) - 1)) end
  sim.reset { seed = sim.seed() }
  sizes = sim.random("sources"):shuffle(sizes)
  -- Adaptive routes lose time in queues, which the fluid does not have. Packets show how much, on a sample of the phases.
  if changes.adaptive and p.barrier and detail == "fluid" then
    detail, queueing = "both", phase_time(build(changes, nodes, "packets"), sizes) - phase_time(build(changes, nodes, "fluid"), sizes)
  end
  local round = nodes * p.events_per_message
  local run = event_builder.run {
    machine = build(changes, nodes, p.detail), schedule = "shift", barrier = p.barrier, fragment = sizes,
    events_per_message = p.events_per_message, triggers = (p.rounds or p.barrier and 1 or 5) * round,
  }
  local rate = round / (round / run.rate + (nodes - 1) * queueing)
  return { nodes = nodes, detail = detail, rate = rate, each = rate * p.fragment }
end

for _, change in ipairs(p.change) do changes_in(change) end
local regular = measure {}
for row, change in ipairs(p.change) do
  local run = row == 1 and change == "none" and regular or measure(changes_in(change))
  result {
    change = change, nodes = run.nodes, detail = run.detail, event_rate_mhz = run.rate / MHz, node_gbit_per_s = run.each / Gbit,
    total_gbit_per_s = run.nodes * run.each / Gbit, cost_percent = math.floor(1000 * (1 - run.rate / regular.rate) + 0.5) / 10,
  }
end
print("This is modelled on LHCb's event builder, and not validated against it.")
if p.detail == "fluid" then
  print("The fluid's notes say where queues would form, and detail=packets measures what they cost.")
end
plot.lines { x = "change", y = "node_gbit_per_s", title = "What each server builds" }
