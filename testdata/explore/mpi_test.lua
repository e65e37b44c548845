-- Correct MPI programs stay correct whatever their wildcards match. None may hang on a message that the search holds back.

for name, build in pairs(require "machines") do
  test("a master deals out work to whoever asks on " .. name, function()
    local JOBS, STOP = 5, 99
    local done = mpi.run({ machine = build(3), eager_limit = 50 }, function(comm)
      local workers, sum = comm:split(comm.rank > 1 and 0 or nil), 0
      if not workers then
        for job = 1, JOBS + comm.size - 1 do
          local _, from = comm:probe()
          comm:recv { from = from }
          comm:send(from, blob(job * 20), { tag = job <= JOBS and job or STOP })
        end
        return 0
      end
      repeat
        comm:ssend(1, "more")
        local _, _, job = comm:recv { from = 1 }
        sum = sum + job % STOP
      until job == STOP
      return sum
    end)
    expect.equal(done[2] + done[3], JOBS * (JOBS + 1) / 2)
  end)

  test("a rank that polls gets the only message there is on " .. name, function()
    mpi.run({ machine = build(2) }, function(comm)
      if comm.rank == 1 then return comm:send(2, "only") end
      local request = comm:irecv()
      while not request:test() do comm:compute(5 * us) end
      expect.equal(request:wait(), "only")
    end)
  end)
end

for name, insists in pairs {
  ["a timeout"] = function(comm) return comm:recv { timeout = 0 } end,
  ["a wait's timeout"] = function(comm) return comm:irecv():wait { timeout = 1 * ns } end,
  ["a cancel"] = function(comm)
    local request = comm:irecv()
    return not request:cancel() and request:wait()
  end,
  ["another probe"] = function(comm) return comm:iprobe() and comm:recv() end,
} do
  test("a message that has come is not hidden from " .. name, function()
    mpi.run({ machine = machine.loggp { nodes = 2, latency = 10 * us, bandwidth = 1 * GB } }, function(comm)
      if comm.rank == 1 then return comm:send(2, "only") end
      comm:probe { from = 1 }
      expect.equal(insists(comm), "only")
    end)
  end)
end
