-- What the ATLAS communication benchmarks share (thesis 5.4). Each returns the seconds that one round takes.
local machines, streams = require "lib.machines", require "lib.streams"
local atlas = {}

---The declaration of a script's `machine` parameter.
atlas.machine_param = {
  default = "gpmimd",
  help = "gpmimd, switch, clos, grid, torus, flink, infiniband, roce, tcp, or a LogGP profile: sgi, sp2, meiko, myrinet or a file",
}
local wired = { switch = true, clos = true, grid = true, torus = true, flink = true }

---Starts a new world with the named machine, and returns a list of nodes for each count.
---On the GPMIMD machine each list has boards of its own, and no slot zero.
---@param name string
---@param ... integer
---@return node[] ...
function atlas.groups(name, ...)
  sim.reset { seed = sim.seed() }
  local counts, groups, starts, total = { ... }, {}, {}, 0
  for i, count in ipairs(counts) do
    starts[i] = total
    total = total + (name == "gpmimd" and 7 * math.ceil(count / 7) or count)
  end
  local m
  if name == "gpmimd" then
    m = machine.gpmimd { boards = math.max(6, total / 7), uplinks = 4, networks = 1, revision = "E03" }
  else
    m = machines.build(wired[name] and { machine = name } or { profile = name }, total)
  end
  for i, count in ipairs(counts) do groups[i] = { unpack(m.nodes, starts[i] + 1, starts[i] + count) } end
  return unpack(groups)
end

---@param from node
---@param to node
---@return channel
local function connect(from, to) return from.machine:channel(from, to) end

---The T9000's benchmarks sent a word where the others sent a byte.
---@param name string the machine
---@param size integer
---@return blob
local function message_for(name, size) return blob(name == "gpmimd" and math.max(size, 4) or size) end

---@param node node
---@param name string
---@param round function repeated for ever
local function serve(node, name, round)
  node:spawn({ name = name, daemon = true }, function()
    while true do round() end
  end)
end

---Runs `round` on a node, and returns its mean time once it has settled.
---@param node node
---@param rounds integer
---@param round function
---@return number
local function time(node, rounds, round)
  return node:spawn("timer", function()
    for _ = 1, math.ceil(rounds / 4) do round() end
    local began = sim.now()
    for _ = 1, rounds do round() end
    return (sim.now() - began) / rounds
  end):join()
end

---@param channel channel
---@param message message
---@return function
local function sending(channel, message) return function() channel:send(message) end end

---@param channel channel
---@return function
local function receiving(channel) return function() channel:recv() end end

---Benchmark 1.1: half the time of a message and its answer.
---@param name string
---@param size integer
---@return number
function atlas.one_way(name, size)
  local a, b = unpack((atlas.groups(name, 2)))
  local out, back, message = connect(a, b), connect(b, a), message_for(name, size)
  serve(b, "echo", function() back:send(out:recv()) end)
  return time(a, 20, function()
    out:send(message)
    back:recv()
  end) / 2
end

---The time of a round in which each node sends to every other. Each end of each channel has a process that
---loops, since starting processes in every round would be timed along with the messages.
---@param name string
---@param size integer
---@param count integer
---@param rounds integer
---@return number
local function exchange(name, size, count, rounds)
  local nodes, message, processes = atlas.groups(name, count), message_for(name, size), {}
  local function loop(node, role, round)
    processes[#processes + 1] = node:spawn(role, function()
      for _ = 1, rounds do round() end
    end)
  end
  for step = 1, count - 1 do
    for i, from in ipairs(nodes) do
      local to = nodes[(i + step - 1) % count + 1]
      local channel = connect(from, to)
      loop(from, "sender", sending(channel, message))
      loop(to, "receiver", receiving(channel))
    end
  end
  for _, process in ipairs(processes) do process:join() end
  return sim.now() / rounds
end

---Benchmark 1.2: half the time in which each of two nodes sends and receives in parallel.
---@param name string
---@param size integer
---@return number
function atlas.two_way(name, size) return exchange(name, size, 2, streams.rounds(size, 6400)) / 2 end

---Benchmark 1.3: the time in which every node sends to every other.
---@param name string
---@param size integer
---@param count integer
---@return number
function atlas.all_to_all(name, size, count) return exchange(name, size, count, streams.rounds(size, 12800 / (count * (count - 1)))) end

local control = 16 -- the bytes of every message that carries no event data

---Benchmark 2.1: a supervisor names a receiver to every sender, and waits for that receiver's decision.
---@param name string
---@param o {senders: integer, receivers: integer, size: integer}
---@return number
function atlas.push_farm(name, o)
  local supervisors, senders, receivers = atlas.groups(name, 1, o.senders, o.receivers)
  local supervisor, turn, orders, gathers, decisions = supervisors[1], 0, {}, {}, {}
  for r = 1, o.receivers do gathers[r] = {} end
  for s, sender in ipairs(senders) do
    local order, data = connect(supervisor, sender), {}
    for r, receiver in ipairs(receivers) do
      data[r] = connect(sender, receiver)
      gathers[r][s] = receiving(data[r])
    end
    orders[s] = function() order:send(blob(control, turn)) end
    serve(sender, "sender", function() data[order:recv().value]:send(message_for(name, o.size)) end)
  end
  for r, receiver in ipairs(receivers) do
    decisions[r] = connect(receiver, supervisor)
    serve(receiver, "receiver", function()
      sim.par(gathers[r])
      decisions[r]:send(blob(control))
    end)
  end
  return time(supervisor, 4 * o.receivers, function()
    turn = turn % o.receivers + 1
    sim.par(orders)
    decisions[turn]:recv()
  end)
end

---The push farm as MPI can run it: sends are eager, and the supervisor keeps an event going for every receiver.
---@param name string
---@param o {senders: integer, receivers: integer, size: integer}
---@return number
function atlas.overlapped_push_farm(name, o)
  local supervisors, senders, receivers = atlas.groups(name, 1, o.senders, o.receivers)
  local supervisor, turn = supervisors[1], 0
  for _, sender in ipairs(senders) do
    serve(sender, "sender", function() sender:send(sender:recv().value, message_for(name, o.size)) end)
  end
  for _, receiver in ipairs(receivers) do
    serve(receiver, "receiver", function()
      for _ = 1, o.senders do receiver:recv() end
      receiver:send(supervisor, blob(control))
    end)
  end
  return time(supervisor, 8 * o.receivers, function()
    turn = turn + 1
    if turn > o.receivers then supervisor:recv() end
    for _, sender in ipairs(senders) do supervisor:send(sender, blob(control, receivers[(turn - 1) % o.receivers + 1])) end
  end)
end

---The pull farm: a supervisor tells a receiver, which asks every sender for its data and then decides.
---@param name string
---@param o {senders: integer, receivers: integer, size: integer}
---@return number
function atlas.pull_farm(name, o)
  local supervisors, senders, receivers = atlas.groups(name, 1, o.senders, o.receivers)
  local supervisor, turn, orders, decisions = supervisors[1], 0, {}, {}
  for r, receiver in ipairs(receivers) do
    local fetches = {}
    for s, sender in ipairs(senders) do
      local request, data = connect(receiver, sender), connect(sender, receiver)
      fetches[s] = function()
        request:send(blob(control))
        data:recv()
      end
      serve(sender, "sender", function()
        request:recv()
        data:send(message_for(name, o.size))
      end)
    end
    orders[r], decisions[r] = connect(supervisor, receiver), connect(receiver, supervisor)
    serve(receiver, "receiver", function()
      orders[r]:recv()
      sim.par(fetches)
      decisions[r]:send(blob(control))
    end)
  end
  return time(supervisor, 4 * o.receivers, function()
    turn = turn % o.receivers + 1
    orders[turn]:send(blob(control))
    decisions[turn]:recv()
  end)
end

return atlas
