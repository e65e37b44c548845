-- MPI's calls on every machine.

local LIMIT = 2000

local function text(from, to, tag) return (from .. ">" .. to .. ";"):rep(tag == 2 and LIMIT or tag) end

local function all_to_all(comm, job)
  local sends = {}
  for tag = 1, 3 do
    local start = tag == 3 and comm.issend or comm.isend
    for to = 1, comm.size do sends[#sends + 1] = start(comm, to, job .. text(comm.rank, to, tag), { tag = tag }) end
  end
  local last = {}
  for _ = 1, 3 * comm.size do
    local message, from, tag = comm:recv()
    expect.equal({ tag, message }, { (last[from] or 0) + 1, job .. text(from, comm.rank, tag) })
    last[from] = tag
  end
  return #mpi.wait_all(sends)
end

for _, case in ipairs(require "machines") do
  test("two jobs at once, and one after, keep their bytes and order on " .. case[1], function()
    local m = case[2]()
    local function job(name)
      return function() return mpi.run({ machine = m, placement = { 1, #m.nodes, 2 }, eager_limit = LIMIT }, all_to_all, name) end
    end
    expect.equal({ sim.par(job "a", job "b") }, { { 9, 9, 9 }, { 9, 9, 9 } })
    expect.equal(job "c" (), { 9, 9, 9 })
    expect.equal(sim.run(), "done")
  end)

  test("a message takes about as long through MPI as between the nodes on " .. case[1], function()
    local m = case[2]()
    local function round_trips(send, recv, first)
      local began = sim.now()
      for _ = 1, 20 do
        if first then send() end
        recv()
        if not first then send() end
      end
      return sim.now() - began
    end
    local plain = m:spmd(function(node)
      local function send() node:send(m.nodes[3 - node.id], blob(LIMIT)) end
      return node.id <= 2 and round_trips(send, function() node:recv() end, node.id == 1)
    end)[1]
    local through = mpi.run({ machine = m, ranks = 2, per_node = 1 }, function(comm)
      return round_trips(function() comm:send(3 - comm.rank, blob(LIMIT)) end, function() comm:recv() end, comm.rank == 1)
    end)[1]
    expect.near(through, plain, { rel = case[1] == "loggp" and 0.15 or 0.03 }) -- that machine has jitter
  end)
end
