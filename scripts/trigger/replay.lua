-- Plays your own table of messages on a Clos, and reports their latency
local latencies, machines, replay = require "lib.latencies", require "lib.machines", require "lib.replay"
local p = machines.params("clos", {
  events = { help = "a CSV file with the columns time_us, source, destination and bytes; by default a small example" },
  nodes = { type = "integer", min = 1, max = 65536, help = "nodes in the machine; by default as many as the table names" },
  first_node = { default = 1, type = "integer", min = 0, help = "the number that the table gives the first node" },
  decimal = { choices = { ".", "," }, help = "the decimal mark, where the file leaves it in doubt" },
})

local example = [[
time_us,source,destination,bytes
100,1,4,1024
100,2,4,1024
102.5,3,1,64
400,4,2,20000
]]
if not p.events then io.stderr:write("This is an example of four messages; events=FILE plays your own.\n") end

local rows, nodes = replay.read(p.events or "the example", p, not p.events and example or nil)
local times, bytes, elapsed = replay.play(machines.build(p, nodes), rows)
result(latencies.add({ messages = #times, bytes = bytes, elapsed_us = elapsed / us }, times))
