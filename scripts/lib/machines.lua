-- Lets an experiment take its machine from the command line.

local machines = {}

local clusters = { myrinet = true, sgi = true, sp2 = true, meiko = true }
local networks = { infiniband = true, roce = true, tcp = true, edr = true, hdr = true, ndr = true }
-- Assumed for a message within a node of those machines. A calibrated profile has its own costs.
local shared_memory = { latency = "200ns", overhead = "50ns", bandwidth = "10GB/s" }

---Splits a node count into the sides of a grid, as square as it allows.
---@param nodes integer
---@return integer[]
local function squarest(nodes)
  local rows = math.floor(math.sqrt(nodes))
  while nodes % rows ~= 0 do rows = rows - 1 end
  return rows == 1 and { nodes } or { rows, nodes / rows }
end

---For the `unused` of a parameter that a topology file overrides.
---@param p table
---@return string?
function machines.with_topology(p) return p.topology and "with a topology" end

---For the `unused` of a parameter that says how to read a topology file.
---@param p table
---@return string|false
function machines.without_topology(p) return not p.topology and "without a topology" end

---For the `unused` of a parameter that names built-in machines.
---@param p table
---@return string?
function machines.with_own_machine(p) return machines.with_topology(p) or p.profile and "with a profile" end

---A topology takes the hardware that `machine` names, if that is InfiniBand or Ethernet.
---@param p table
---@return string?
local function profile_of(p) return p.profile or networks[p.machine] and p.machine or nil end

---Declares a script's parameters, with `machine`, `topology` and `profile` added after its own.
---@param default string|string[] the machine, or the machines, to use when none is named
---@param declarations table as for params
---@return table values
function machines.params(default, declarations)
  declarations.machine = { default = default, help = "the machine, unless a topology or a profile is given",
    choices = { "switch", "clos", "grid", "torus", "flink", "myrinet", "sgi", "sp2", "meiko", "infiniband", "roce", "tcp" },
    unused = function(p) return profile_of(p) ~= p.machine and machines.with_own_machine(p) end }
  declarations.topology = { help = "a file that describes your own network" }
  declarations.topology_nodes = { help = "a pattern for the names of the nodes, where that file does not mark them",
    unused = machines.without_topology }
  declarations.per_switch = { type = "integer", min = 1, help = "nodes to put on each switch, where that file has only switches",
    unused = machines.without_topology }
  declarations.profile = { help = "a file from weft calibrate, or infiniband, roce, tcp, edr, hdr or ndr" }
  return params(declarations)
end

---Builds the machine that the parameters ask for. A topology file may have more nodes than needed.
---@param p {machine: string, topology: string?, topology_nodes: string?, per_switch: integer?, profile: string?}
---@param nodes integer
---@param cores integer? of each node, on a machine whose nodes can have several
---@return machine
function machines.build(p, nodes, cores)
  ---@param options table
  ---@return table
  local function with_cores(options)
    local profile = options.profile
    if cores and profile and profile ~= "t9000" and profile ~= "spacewire" then
      options.cores = cores
      options.inside = cores > 1 and (networks[profile] or clusters[profile]) and shared_memory or nil
    end
    return options
  end
  if p.topology then
    local m = machine.load(p.topology, with_cores { profile = profile_of(p), nodes = p.topology_nodes, per_switch = p.per_switch })
    if #m.nodes < nodes then
      error(("%s has %d nodes, and this run needs %d"):format(p.topology, #m.nodes, nodes), 0)
    end
    return m
  elseif networks[profile_of(p)] then
    return machine.clos(with_cores { nodes = nodes, profile = profile_of(p) })
  elseif p.profile or clusters[p.machine] then
    return machine.loggp(with_cores { nodes = nodes, profile = p.profile or p.machine })
  elseif p.machine == "grid" or p.machine == "torus" then
    return machine[p.machine] { shape = squarest(nodes) }
  end
  local known, construct = pcall(function() return machine[p.machine] end)
  if not known then error(("there is no machine %q"):format(p.machine), 0) end
  return construct { nodes = nodes }
end

return machines
