-- MPI's times against LogGP's formulas. A byte takes 1 ns.

local L, OS, OR, LIMIT = 10 * us, 2 * us, 3 * us, 16000
local EMPTY = OS + L + OR

local function cluster(nodes, cores)
  return machine.loggp { nodes = nodes, cores = cores, latency = L, bandwidth = 1 * GB, send_overhead = OS, recv_overhead = OR }
end

local function exactly(got, want) expect.near(got, want, { abs = 2 * ps }) end

-- Returns the instant at which each of two ranks is done.
local function ends(first, second)
  return unpack(mpi.run({ machine = cluster(2), eager_limit = LIMIT }, function(comm)
    (comm.rank == 1 and first or second)(comm)
    return sim.now()
  end))
end

local function recv(comm) comm:recv() end
local function late_recv(comm)
  comm:compute(1 * ms)
  comm:recv()
end

test("an eager send costs its overhead, up to the limit itself", function()
  local sent, received = ends(function(comm) comm:send(2, blob(LIMIT)) end, recv)
  exactly(sent, OS)
  exactly(received, EMPTY + LIMIT * ns)
end)

test("a larger message costs two empty ones more", function()
  local sent, received = ends(function(comm) comm:send(2, blob(LIMIT + 1)) end, recv)
  exactly(received, 3 * EMPTY + (LIMIT + 1) * ns)
  exactly(sent, received - OR)
end)

test("a late receiver finds an eager message waiting", function()
  local sent, received = ends(function(comm) comm:send(2, blob(LIMIT)) end, late_recv)
  exactly(sent, OS)
  exactly(received, 1 * ms + OR)
end)

test("a late receiver holds a large message back, and its sender too", function()
  local sent, received = ends(function(comm) comm:send(2, blob(4 * MB)) end, late_recv)
  exactly(received, 1 * ms + OR + 2 * EMPTY + 4 * ms)
  exactly(sent, received - OR)
end)

test("a synchronous send waits for word of its match", function()
  local sent, received = ends(function(comm) comm:ssend(2, blob(8)) end, late_recv)
  exactly(received, 1 * ms + OR + OS)
  exactly(sent, 1 * ms + OR + EMPTY)
end)

test("a handshake makes no progress while a rank computes, however the computing is cut up", function()
  local _, received = ends(function(comm) comm:send(2, blob(1 * MB)) end, function(comm)
    local request = comm:irecv()
    for _ = 1, 10 do comm:compute(100 * us) end
    comm.node:compute(1 * ms)
    request:wait()
  end)
  exactly(received, 2 * ms + OR + 2 * EMPTY + 1 * ms)
end)

test("one test lets the data cross while the rank computes", function()
  local _, received = ends(function(comm) comm:send(2, blob(1 * MB)) end, function(comm)
    local request = comm:irecv()
    comm:compute(100 * us)
    request:test()
    comm:compute(1900 * us)
    request:wait()
  end)
  exactly(received, 2 * ms + (OR + OS + 100 * ns) + OR)
end)

test("a rank that has returned still answers", function()
  local _, received = ends(function(comm) comm:isend(2, blob(1 * MB)) end, recv)
  exactly(received, 3 * EMPTY + 1 * ms)
end)

test("a rank pays for its messages one after another, even with cores to spare", function()
  mpi.run({ machine = cluster(2, 8), per_node = 1 }, function(comm)
    local requests = {}
    for i = 1, 64 do requests[i] = comm.rank == 1 and comm:isend(2, "") or comm:irecv() end
    exactly(sim.now(), comm.rank == 1 and 64 * OS or 0)
    mpi.wait_all(requests)
  end)
  exactly(sim.now(), OS + L + 64 * OR)
end)

test("more ranks than cores take turns", function()
  local times = mpi.run({ machine = cluster(1, 2), per_node = 4 }, function(comm)
    comm:compute(500 * us)
    return comm:times()
  end)
  exactly(sim.now(), 1 * ms)
  expect.equal({ times[4].computing, times[4].queued }, { 5e-4, 5e-4 })
end)

test("a rank's time is divided by cause", function()
  ends(function(comm)
    sim.sleep(1 * ms)
    comm:send(2, blob(1000))
    expect.equal(comm:times(), { computing = 1e-3, overhead = 2e-6, transit = 0, waiting = 0, queued = 0 })
  end, function(comm)
    comm:compute(100 * us)
    comm:recv()
    expect.equal(comm:times(), { computing = 1e-4, overhead = 3e-6, transit = 11e-6, waiting = 902e-6, queued = 0 })
  end)
end)

test("two jobs at once share the wire, and not their messages", function()
  local m = cluster(2, 2)
  local function job(name)
    return function()
      return mpi.run({ machine = m, per_node = 1, eager_limit = 1 * MB }, function(comm)
        return comm.rank == 1 and comm:send(2, blob(1 * MB, name)) or comm:recv().value
      end)[2]
    end
  end
  expect.equal({ sim.par(job "a", job "b") }, { "a", "b" })
  exactly(sim.now(), EMPTY + 2 * ms)
end)

test("an explanation says where the ranks' time went", function()
  local m = cluster(4)
  mpi.run({ machine = m }, function(comm)
    if comm.rank > 1 then return comm:recv() end
    comm:compute(10 * ms)
    for to = 2, 4 do comm:send(to, "") end
  end)
  local words = m:bottleneck().sentence
  assert(words:find("on 4 ranks, with 3 messages. The mean rank's time was 25% computing, 75% waiting for other ranks.", 1, true), words)
  assert(words:find("rank 1 computed for 4.0 times the mean", 1, true), words)
end)

test("waiting for a transputer's processor is not taken for computing", function()
  local times = mpi.run({ machine = machine.direct {} }, function(comm)
    comm:sendrecv(3 - comm.rank, "a")
    return comm:times()
  end)
  expect.equal(times[1].computing, 0)
end)
