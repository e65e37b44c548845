-- Small machines of each kind, for the tests that weft explore reruns.
return {
  switch = function(nodes) return machine.switch { nodes = nodes } end,
  flink = function(nodes) return machine.flink { nodes = nodes } end,
  loggp = function(nodes) return machine.loggp { nodes = nodes, latency = 10 * us, bandwidth = 100 * MB } end,
  roce = function(nodes) return machine.switch { nodes = nodes, profile = "roce", networks = 2 } end,
  fluid = function(nodes) return machine.switch { nodes = nodes, profile = "infiniband", detail = "fluid" } end,
}
