-- Whether periodic flows on a SpaceWire network meet their deadlines: a bound, and the worst run found
local flows = require "lib.flows"
local spacecraft = require "lib.spacecraft"

local p = params {
  topology = { help = "a topology file; by default a payload of six units on redundant routers" },
  flows = { help = "a CSV file with flow, source, destination, bytes, period_us and deadline_us" },
  fail = { help = "each, to repeat the job with each link failed; or one link to fail, as in camera--nominal" },
  topology_nodes = { help = "a pattern for the names of the nodes, if the file does not mark them" },
  per_switch = { type = "integer", min = 1, help = "nodes to put on every vertex, if the file has only routers" },
  link_rate = { type = "rate", help = "the rate of links that have none in the file; by default 200Mbit/s" },
  routing_delay = { type = "time", help = "a router's delay; by default 630ns" },
  port_timeout = { type = "time", help = "how long a router lets a packet stall; by default for ever" },
  routing = { choices = { "deterministic", "adaptive", "shortest" }, help = "by default deterministic, or the tables in the file" },
  runs = { default = 100, type = "integer", min = 1, max = 100000, help = "the most runs in the search for each flow's worst case" },
}
if p.topology and not p.flows then error("give flows=FILE.csv as well: the example's flows are for its own network", 0) end

local options = {
  profile = "spacewire", link_rate = p.link_rate, routing_delay = p.routing_delay, port_timeout = p.port_timeout,
  routing = p.routing or not flows.has_tables(p.topology) and "deterministic" or nil,
  nodes = p.topology_nodes, per_switch = p.per_switch,
}
local m = p.topology and machine.load(p.topology, options) or spacecraft.build(options)
local list = flows.read(m, p.flows, spacecraft.flows)

local function report(failed_link, replay)
  for i, found in ipairs(spacewire.flows(m, list, { runs = p.runs, replay = replay })) do
    result {
      failed_link = failed_link, flow = found.flow,
      observed_max_us = found.observed and found.observed / us or "", bound_us = found.bound and found.bound / us or "",
      deadline_us = list[i].deadline / us, verdict = found.verdict, why = flows.why(found),
    }
  end
end

-- The routers get new tables that go round the failed link.
local function report_without(link, replay)
  link:fail()
  assert(m:relabel())
  report(link.name, replay)
end

if p.fail == "each" then
  report("none", true)
  for _, link in ipairs(m.links) do
    report_without(link, false)
    link:restore()
  end
elseif p.fail then
  report_without(m:link(p.fail), true)
else
  report(nil, true)
end
