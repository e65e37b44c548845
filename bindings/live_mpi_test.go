package bindings

import (
	"regexp"
	"strings"
	"testing"
)

// printInFull is one line of Lua, so that it moves no other.
const printInFull = `local function in_full(x) if type(x) == "table" then for k, v in pairs(x) do print(k) in_full(v) end ` +
	`elseif type(x) == "userdata" then print(#x) in_full(x.value) else print(x) end end `

// mpiJob runs a function body on five ranks of three processes, and shows what they return.
func mpiJob(body string) string {
	return printInFull + `in_full(mpi.run({machine = machine.loggp{nodes = 3, cores = 2, profile = "myrinet", inside = {latency = us, bandwidth = GB}}, ranks = 5, placement = "cyclic", eager_limit = 100}, function(comm)
		local rank, right = comm.rank, comm.rank % comm.size + 1
		` + body + `
	end))`
}

// withoutIdleOptions leaves out the notes about myrinet, which only one side gets.
func withoutIdleOptions(seen transcript) transcript {
	seen.notes = regexp.MustCompile(`.*does not use the option profile or the option inside\n|.*reducing is assumed.*\n`).ReplaceAllString(seen.notes, "")
	return seen
}

func TestLiveMPIPrintsWhatSimulationsDo(t *testing.T) {
	for name, script := range map[string]string{
		"each protocol": mpiJob(`local sends = {comm:isend(right, "a\0\255"), comm:isend(right, ("b"):rep(200000), {tag = 1}),
				comm:issend(right, blob(8, {rank})), comm:isend(right, blob(MB, "large"), {tag = 9}), comm:isend(right, blob(0))}
			local size = comm:probe{tag = 9}
			local got = {size, comm:recv{tag = 9}.value, (comm:recv()), #comm:recv(), comm:recv().value, type(comm:recv())}
			return {got, #mpi.wait_all(sends)}`),
		"communicators": mpiJob(`local half = comm:split(rank % 2, -rank):dup()
			return {half.name, half.rank, half:sendrecv(half.rank % half.size + 1, "w" .. rank)}`),
		"wildcards": mpiJob(`if rank > 1 then for i = 1, 50 do comm:send(1, blob(i % 3 * 99), {tag = i}) end return end
			local last = {0, 0, 0, 0, 0}
			for _ = 1, 200 do local _, from, tag = comm:recv() assert(tag == last[from] + 1) last[from] = tag end
			return last`),
		"every algorithm": mpiJob(`local list, each, uneven, all = {}, {}, {}, {}
			for i = 1, 40 do list[i] = rank * i end
			for i = 1, comm.size do each[i], uneven[i] = {rank, i}, ("\255"):rep(rank * i % 4) end
			for _, call in ipairs{{"barrier"}, {"bcast", blob(500, {rank}), 4}, {"reduce", list, "max", 2}, {"allreduce", list, "sum"},
				{"allreduce", blob(KB, rank), "sum"}, {"gather", rank, 3}, {"gatherv", uneven[1], 5}, {"scatter", each, 2}, {"scatterv", uneven, 3},
				{"allgather", blob(8, {rank})}, {"allgatherv", uneven[1]}, {"reduce_scatter_block", each, "sum"}, {"reduce_scatter", each, "min"},
				{"scan", rank, "prod"}, {"exscan", rank, "sum"}, {"alltoall", each}, {"alltoallv", uneven}} do
				local last = #call + 1
				for _, algorithm in ipairs(mpi.algorithms(call[1])) do
					call[last] = {algorithm = algorithm}
					all[#all + 1] = {comm[call[1]](comm, unpack(call, 2))}
				end
			end
			local later = comm:iallreduce("r" .. rank, function(a, b) return a .. b end)
			return {all, comm:bcast(rank == 2 and "news" or nil, 2), later:wait()}`),
		"jobs in turn, on some nodes": `local m = machine.job{nodes = 3}
			for _, nodes in ipairs{{3, 2}, {1}, {2, 3}} do
				show(mpi.run({machine = m, placement = nodes}, function(comm, x) return comm:sendrecv(comm.size + 1 - comm.rank, comm.node.name .. x) end, "!"))
			end`,
	} {
		t.Run(name, func(t *testing.T) {
			want := withoutIdleOptions(runIn(t, 0, script))
			if want.failure != "" || want.notes != "" && name != "every algorithm" { // some do not suit five ranks
				t.Fatalf("in simulation: %+v", want)
			}
			if got := withoutIdleOptions(runIn(t, 3, script)); got.output != want.output || got.failure != "" || len(got.notes) != len(want.notes) {
				t.Errorf("live: %+v\nsimulated: %+v", got, want)
			}
		})
	}
}

func TestCrowdedRanksGetANoteThatNamesTheCause(t *testing.T) {
	got := runIn(t, 0, `mpi.run({machine = machine.loggp{nodes = 2, profile = "myrinet"}, per_node = 16}, function() end)`)
	if !regexp.MustCompile(`node1 has 16 ranks but only 1 core, .* give the machine cores = 16 and the option inside`).MatchString(got.notes) {
		t.Errorf("got %+v", got)
	}
}

func TestMPINamesMistakesLiveAndSimulated(t *testing.T) {
	for body, want := range map[string]string{
		`comm:send(right, blob(KB))`: `(?s)^deadlock.*wait cycle: rank.*rank 2 on node2 waits for rank 3 to receive its 1000 B with tag 0 \(over the eager limit`,
		`if rank == 2 then comm:send(3, "x", {tag = 1}) elseif rank == 3 then comm:recv{from = 2, tag = 2} end`: `(?s)^deadlock.*rank 2 has returned.*` +
			`rank 3 has not received a message of 1 B from rank 2 with tag 1, sent at s:3`,
		`if rank == 1 then comm:send(2, "x") end`:         `messages left over: rank 2 has .* a message of 1 B from rank 1 with tag 0, sent at s:3`,
		`if rank == 3 then comm:irecv{tag = 4} end`:       `requests left over: rank 3 never waited for a message from any rank with tag 4, started at s:3`,
		`comm:allreduce(1, rank == 3 and "max" or "sum")`: `(?s)the reductions differ.*rank 3 called allreduce`,
		`if rank == 1 then comm:bcast(1) end`:             `rank 1 called bcast .* which rank 2 and 3 others have not called`,
		`if rank > 1 then comm:barrier() end`:             `(?s)^deadlock.*the barrier, which rank 1 has not called`,
		`assert(rank ~= 5, "bad") comm:recv()`:            `process rank 5 on node2 failed at .*bad`, // a slow node hears of it while still starting
		`if rank == 2 then comm:dup() end comm:split(1)`:  `(?s)collectives do not match.*as part of dup`,
	} {
		for _, processes := range []int{0, 3} {
			got := withoutIdleOptions(runIn(t, processes, mpiJob(body)))
			if !regexp.MustCompile(want).MatchString(got.failure+got.notes) || strings.Contains(want, "deadlock") != (got.code == 3) {
				t.Errorf("%s\nin %d processes gave %+v, want %q", body, processes, got, want)
			}
		}
	}
}
