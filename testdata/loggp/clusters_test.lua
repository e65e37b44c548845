-- What mpi takes from a measured cluster's profile.

local function algorithm(options, bytes)
  sim.reset()
  options.machine = machine.loggp { nodes = 16, profile = options.profile }
  options.profile, options.per_node = nil, 1
  return mpi.run(options, function(comm)
    comm:allreduce(blob(bytes), "sum")
    return comm:algorithm()
  end)[1]
end

test("a job follows its profile's library, unless it names one", function()
  expect.equal(algorithm({ profile = "abci" }, 65536), "ring")
  expect.equal(algorithm({ profile = "archer2" }, 2048), "recursive_doubling")
  expect.equal(algorithm({ profile = "archer2" }, 4096), "rabenseifner")
  expect.equal(algorithm({ profile = "abci", library = "mpich" }, 2048), "rabenseifner")
end)

test("mpich on a Cray's profile is Cray's", function()
  expect.equal(algorithm({ profile = "archer2", library = "mpich" }, 2048), "recursive_doubling")
end)

test("ranks leave an allreduce in shared memory together, so a loop of them takes the measured time", function()
  mpi.run({ machine = machine.loggp { nodes = 1, profile = "archer2" } }, function(comm)
    for _ = 1, 5 do comm:allreduce(blob(256), "sum") end
  end)
  expect.near(sim.now() / 5, 10.64 * us, { rel = 0.06 })
end)

test("costs that override a profile's leave none of its own behind", function()
  local function received_at(options, per_node, count)
    sim.reset()
    options.nodes, options.profile = 2, "alaska"
    mpi.run({ machine = machine.loggp(options), ranks = 2, per_node = per_node, eager_limit = count > 1 and 1 * MiB or nil }, function(comm)
      for _ = 1, count do
        if comm.rank == 1 then comm:send(2, blob(count > 1 and 8 * KB or 1 * MB)) else comm:recv() end
      end
    end)
    return sim.now()
  end
  local function costs() return { latency = 50 * us, overhead = 0, bandwidth = 100 * GB } end
  expect.near(received_at(costs(), 1, 1), 3 * 50 * us + 10 * us, { rel = 0.001 }) -- a handshake, and the data
  expect.near(received_at({ inside = costs() }, 2, 1), 3 * 50 * us + 10 * us, { rel = 0.001 })
  expect.near(received_at({ latency = 0, overhead = 0, gap = 0, bandwidth = 100 * GB }, 1, 100), 8 * us, { rel = 0.02 })
end)

test("a large send waits for its receive, and small ones still stream", function()
  local function sent_at(bytes)
    sim.reset()
    return mpi.run({ machine = machine.loggp { nodes = 2, profile = "alaska" }, per_node = 1 }, function(comm)
      for _ = 1, 100 do
        if comm.rank == 1 then comm:send(2, blob(bytes)) else comm:compute(1 * ms); comm:recv() end
      end
      return sim.now()
    end)[1]
  end
  expect.near(sent_at(8192), 100 * 8192 / (10929 * MB), { rel = 0.05 }) -- the measured stream
  assert(sent_at(1 * MiB) > 100 * ms)
end)

test("a host's profile gives its ping-pong through mpi on packets too", function()
  for _, detail in ipairs { "packets", "fluid" } do
    sim.reset()
    local m = machine.switch { nodes = 2, profile = "infiniband", host = "alaska", link_rate = "100Gbit/s", detail = detail }
    mpi.run({ machine = m, per_node = 1 }, function(comm)
      if comm.rank == 2 then comm:recv() end
      comm:send(3 - comm.rank, blob(65536))
      if comm.rank == 1 then comm:recv() end
    end)
    expect.near(sim.now() / 2, 11.25 * us, { rel = 0.04 })
  end
end)

test("a file with a cluster's name goes first", function()
  local file = assert(io.open("abci", "w"))
  file:write '{"format": "weft-loggp-profile", "version": 1, "segments": [{"from_bytes": 0, "latency_us": 7, "bandwidth_mb_per_s": 1}]}'
  file:close()
  expect.near(machine.loggp { nodes = 2, profile = "abci" }.segments[1].latency, 7 * us, { rel = 1e-9 })
end)
