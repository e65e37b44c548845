-- What the report of a stuck MPI job says.

local function cluster(nodes) return machine.loggp { nodes = nodes, latency = 10 * us, bandwidth = 1 * GB } end

local function stalls(m, fn, phrases)
  local finished, report = pcall(mpi.run, { machine = m }, fn)
  assert(not finished, "the job finished")
  for _, phrase in ipairs(phrases) do assert(report:find(phrase), phrase .. " is not in\n" .. report) end
end

test("ranks that all send first are a cycle, and the eager limit is blamed", function()
  stalls(cluster(3), function(comm) comm:send(comm.rank % 3 + 1, blob(1 * MiB), { tag = 4 }) end, {
    "wait cycle: rank 1 %-> rank 2 %-> rank 3 %-> rank 1",
    "rank 3 on node3 waits for rank 1 to receive its 1 MiB with tag 4 %(over the eager limit of 64 KiB%), since 0 s, at .*lua:12",
  })
end)

test("a wrong tag shows beside the receive that wants another", function()
  stalls(cluster(2), function(comm)
    if comm.rank == 1 then return comm:send(2, "abc", { tag = 7 }) end
    local request = comm:irecv { from = 1, tag = 8 }
    request:wait()
  end, {
    "rank 2 on node2 waits for a message from rank 1 with tag 8 %(started at .*lua:21%), since 0 s, at .*lua:22",
    "rank 1 has returned",
    "rank 2 has not received a message of 3 B from rank 1 with tag 7, sent at .*lua:20",
  })
end)

test("a crash is named, with the ranks that it took", function()
  local m = cluster(2)
  sim.after(1 * ms, function() m.nodes[2]:crash() end)
  stalls(m, function(comm) return comm.rank == 1 and comm:recv { from = 2 } or comm:compute(1 * sec) end, {
    "deadlock at 1 ms", "fault: node2 is crashed", "rank 2 was lost in the crash of node2",
  })
end)

test("ranks that do not need a crashed one finish", function()
  local m = cluster(2)
  sim.after(1 * ms, function() m.nodes[2]:crash() end)
  expect.equal(mpi.run({ machine = m }, function(comm) return comm:compute(2 * ms) or comm.rank end), { 1 })
end)

test("a stalled node answers no handshake until it is restored", function()
  local m = cluster(2)
  sim.after(1 * us, function() m.nodes[2]:stall() end)
  sim.after(5 * ms, function() m.nodes[2]:restore() end)
  local ends = mpi.run({ machine = m }, function(comm)
    if comm.rank == 1 then comm:send(2, blob(1 * MB)) else comm:recv() end
    return sim.now()
  end)
  expect.near(ends[1], 6 * ms + 20 * us, { abs = 1 * ns })
end)

for name, build in pairs { loggp = cluster, t9000 = function(nodes) return machine.switch { nodes = nodes } end } do
  test("a cut link is named, with the message behind it, on " .. name, function()
    local m = build(2)
    m.links[1]:fail()
    stalls(m, function(comm) return comm.rank == 1 and comm:send(2, "abc") or comm:recv() end, {
      "fault: " .. m.links[1].name:gsub("%p", "%%%0"), "a message of 3 B from rank 1 with tag 0",
    })
  end)
end

test("a job goes on once its link is mended", function()
  local m, got = cluster(2), nil
  m.links[1]:fail()
  stalls(m, function(comm)
    if comm.rank == 1 then comm:send(2, "abc") else got = comm:recv() end
  end, { "deadlock" })
  m.links[1]:restore()
  expect.equal({ sim.run(), got }, { "done", "abc" })
end)

test("ranks that the machine holds up are no cycle", function()
  for _, fault in ipairs { function(m) m.links[1]:fail() end, function(m) m.nodes[2]:stall() end } do
    sim.reset()
    local m = cluster(2)
    sim.after(1 * us, fault, m)
    local _, report = pcall(mpi.run, { machine = m }, function(comm)
      comm:sendrecv(3 - comm.rank, blob(1 * MB), { from = 3 - comm.rank })
    end)
    assert(report:find "fault: " and not report:find "cycle", report)
  end
end)
