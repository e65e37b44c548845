-- The machines that the tests of messaging run on. A new machine joins by a line in this list.

-- The tests' times and sizes suit the links and the window of the older machines.
local function todays(options)
  options.nodes, options.per_switch, options.uplinks, options.link_rate, options.window = 6, 2, 2, "1Gbit/s", "64KiB"
  return function() return machine.clos(options) end
end

return {
  { "direct", function() return machine.direct {} end },
  { "switch", function() return machine.switch { nodes = 4 } end },
  { "clos", function() return machine.clos { nodes = 48 } end },
  { "gpmimd", function() return machine.gpmimd { boards = 2 } end },
  { "grid", function() return machine.grid { shape = { 2, 3 } } end },
  { "grid with no switches", function() return machine.grid { shape = { 2, 3 }, per_switch = 0 } end },
  { "universal clos", function() return machine.clos { nodes = 48, routing = "universal" } end },
  { "torus", function() return machine.torus { shape = { 3, 3 } } end },
  { "hypercube", function() return machine.hypercube { dimensions = 3 } end },
  { "dragonfly", function() return machine.dragonfly { nodes = 6, routing = "adaptive", link_rate = "1Gbit/s", window = "64KiB" } end },
  { "clos by its costs", function() return machine.clos { nodes = 48, profile = "myrinet" } end },
  { "spacewire", function() return machine.clos { nodes = 8, per_switch = 2, uplinks = 2, profile = "spacewire" } end },
  { "spacewire cable", function() return machine.direct { profile = "spacewire" } end },
  { "flink", function() return machine.flink { nodes = 4 } end },
  { "flink master/slave", function() return machine.flink { nodes = 4, mode = "master_slave" } end },
  { "flink token", function() return machine.flink { nodes = 4, token = true } end },
  { "flink point-to-point", function() return machine.flink { mode = "point_to_point" } end },
  { "loggp", function() return machine.loggp { nodes = 4, latency = 10 * us, bandwidth = 100 * MB, jitter = 50 * us } end },
  { "loggp with cores", function()
    local inside = { latency = 1 * us, bandwidth = 200 * MB, overhead = 1 * us }
    return machine.loggp { nodes = 4, profile = "myrinet", cores = 3, inside = inside }
  end },
  { "sp2", function() return machine.loggp { nodes = 4, profile = "sp2" } end },
  { "infiniband", todays { profile = "infiniband" } },
  { "infiniband with three rails", todays { profile = "infiniband", networks = 3 } },
  { "infiniband with costly hosts", todays { profile = "infiniband", host = "myrinet", routing = "adaptive" } },
  { "roce", todays { profile = "roce" } },
  { "roce with spray", todays { profile = "roce", routing = "spray", mtu = 1024 } },
  { "tcp", todays { profile = "tcp", min_rto = 1 * ms } },
  { "fluid infiniband", todays { profile = "infiniband", detail = "fluid" } },
  { "fluid tcp with two rails", todays { profile = "tcp", detail = "fluid", networks = 2 } },
}
