-- Plays your own table of messages on a Clos, and reports their latency
local latencies, machines, replay = require "lib.latencies", require "lib.machines", require "lib.replay"
local p = machines.params("clos", {
  events = { required = true, help = "a CSV file with the columns time_us, source, destination and bytes" },
  nodes = { type = "integer", min = 1, max = 65536, help = "nodes in the machine; by default as many as the table names" },
  first_node = { default = 1, type = "integer", min = 0, help = "the number that the table gives the first node" },
  decimal = { choices = { ".", "," }, help = "the decimal mark, where the file leaves it in doubt" },
})

local rows, nodes = replay.read(p.events, p)
local times, bytes, elapsed = replay.play(machines.build(p, nodes), rows)
result(latencies.add({ messages = #times, bytes = bytes, elapsed_us = elapsed / us }, times))
