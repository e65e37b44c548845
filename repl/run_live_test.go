package repl

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// inOwnJobs runs a command line in a new folder with the given files, where its jobs meet too.
func inOwnJobs(t *testing.T, files map[string]string, line string) (output string, code int) {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return shell(t, dir, `export WEFT_JOB_DIR="$PWD/jobs"; `+line)
}

func TestLiveCommandLines(t *testing.T) {
	files := map[string]string{
		"ids.lua":  `local p = params{nodes = 2} print(sim.seed()) result{ids = table.concat(machine.job{nodes = p.nodes}:spmd(function(n) return n.id end))}`,
		"grow.lua": `for nodes = 1, 3 do sim.reset() print(#machine.loggp{nodes = nodes, profile = "sgi"}:spmd(function() return 1 end)) end`,
		"once.lua": `local f = io.open("log", "a") f:write(io.read(), "\n") f:close()
			local m = machine.job() local rest = io.read "*a" io.write(m:spmd(function() return rest end)[2])`,
		"pipe.lua": `local text = io.open("/dev/stdin"):read "*a" print(unpack(machine.job():spmd(function() return #text end)))`,
		"temp.lua": `local m = machine.job() m.nodes[2]:spawn(function() os.remove(os.tmpname()) end):join() assert(os.remove(os.tmpname()))`,
		"plot.lua": `machine.job():spmd(function(n) result{x = n.id, y = 1} end) plot.lines{x = "x", y = "y"}`,
		"left.lua": `local m = machine.job() print(#m.nodes, table.concat(m:spmd(function(n) n:send(m.nodes[3], n.name) return n.id end), " "))`,
		"right.lua": `local m = machine.job() local got = m:spmd(function(n) return #n:recv() + #n:recv() end)
			assert(#m.own_nodes == 1 and m.own_nodes[1] == m.here and got[3] == 10 and not got[1] and not pcall(m.nodes[1].spawn, m.nodes[1], print))`,
	}
	for _, c := range []struct {
		line, want string
		code       int
	}{
		{`weft run ids.lua nodes=3 --live --seed 7 --format csv 2>printed; cat printed`, "ids\n123\n7\n", 0},
		{`weft run ids.lua --live --processes 4 --format csv 2>/dev/null`, "ids\n1234\n", 0},
		{`cat ids.lua | weft run /dev/stdin --live --format csv 2>/dev/null`, "ids\n12\n", 0},
		{`weft launch -n 3 ids.lua --format csv --processes 2 2>&1 >/dev/null`, "weft: note: --processes is not used under a launcher.*\n1\n", 0},
		{`weft launch -n 2 left.lua : right.lua`, "3\t1 2\n", 0},
		{`weft run ids.lua --live size=1`, `weft: ids.lua has no parameter "size".*\n`, 2},
		{`weft run grow.lua --live`, `(?s)weft: note: [^\n]*option profile\n1\nweft: grow.lua:1: machine.loggp: the machine has 2 nodes, but the job has only 1 process; give --processes 2.*`, 1},
		{`weft run grow.lua --live --processes 3`, "weft: note: .*\n1\n2\n3\n", 0},
		{`printf 'a\nb\n' | weft run once.lua --live; cat log`, "b\na\n", 0},
		{`weft run plot.lua --live --plot p.txt --report r.html >/dev/null; grep -c -e '--live --processes 2' r.html; ls p*.txt`, "1\np.txt\n", 0},
		{`weft run --live -e 'machine.job()' --explain --trace t.json --seed 1 --seed 2; test ! -e t.json`,
			"weft: note: --seed is given more .*\nweft: note: --explain is not used with --live.*\nweft: note: --trace is not used .*\n", 0},
		{`echo abc | weft run pipe.lua --live --processes 2`, "4\t4\n", 0},
		{`echo abc | weft run pipe.lua --live`, "weft: give --processes N: .* /dev/stdin, which can be read only once\n", 2},
		{`ulimit -f 8; weft run --live -e 'machine.job() local f = io.open("f", "w") f:write(("x"):rep(1e5)) f:close() print "whole"'; test $? = 1 -a ! -e f`,
			"weft: on node1: the main script cannot write a file: .* too large\n", 0},
		{`TMPDIR=$PWD weft run temp.lua --live`, "", 0},
		{`WEFT_JOB_DIR= TMPDIR=none weft run ids.lua --live; test ! -e none`, "weft: cannot start the job: .*; WEFT_JOB_DIR names .*\n", 0},
		{`weft run --live -e 'print "hello"'`, "weft: note: the script makes no machine.*\nhello\n", 0},
		{`weft run --live -e 'print "hello" error("no", 0)'`, "hello\nweft: no\n", 1},
		{`weft run --live -e 'machine.clos{nodes = 65}'`, "weft: .*give --processes 65 .*\n", 2},
		{`weft run --live -e 'machine.job()' -i`, "weft: -i cannot go with --live.*\n", 2},
		{`weft run -e '' --processes 2`, "weft: note: --processes is not used without --live\n", 0},
		{`weft run --live -e 'machine.job():spmd(function(n) assert(n.id == 1) while true do end end)'`, "weft: process spmd2 on node2 failed .*\nstack traceback:\n(\t.*\n)+", 1},
		{`weft run --live -e 'machine.job():spmd(function(n) n:recv() end)'`, "weft: deadlock .*\n(  .*\n)+", 3},
		{`weft run --live -e 'machine.job() print "all" os.exit(5)'`, "all\n", 5},
		{`weft run --live -e 'machine.job():spmd(function() sim.sleep(100) end)' --max-time 50ms`, "weft: (on node.: )?limit reached.*\n(  .*\n)*", 4},
		{`weft run --live --processes 2 -e 'machine.job():spmd(function() sim.sleep(100) end)' --timeout 200ms`, "weft: (on node.: )?limit reached: --timeout.*\n(  .*\n)*", 4},
	} {
		t.Run(c.line, func(t *testing.T) {
			t.Parallel()
			if got, code := inOwnJobs(t, files, c.line); code != c.code || !regexp.MustCompile("^(?:"+c.want+")$").MatchString(got) {
				t.Errorf("exit %d, and\n%s", code, got)
			}
		})
	}
}

func TestTheDeathOfAScriptsProcess(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("a script learns its process's id from /proc")
	}
	const script = `local p = params{survive = false, idle = false, all = false}
		local m = machine.job{nodes = 3}
		if p.all then m:survive() m:spmd(function() end) end
		local ids = m:spmd(function(node)
			if p.idle and node.id == 2 then return end
			local fed = rti.federate(node, {lookahead = 1, survive = p.survive, federates = p.idle and {m.nodes[1], m.nodes[3]} or nil})
			fed:advance(2)
			if node.id == 1 then
				local f = io.open("part", "w") f:write(io.open("/proc/self/stat"):read "*n") f:close() os.rename("part", "pid")
				sim.sleep(1000)
			end
			fed:advance(10)
			fed:resign()
			return node.id
		end)
		print(ids[1], ids[2], ids[3]) print(rti.status())`
	const kill = ` --live & while [ ! -e pid ] && kill -0 $!; do sleep 0.05; done; kill -9 $(cat pid); wait $!`
	files := map[string]string{"s.lua": script}
	if got, code := inOwnJobs(t, files, "weft run s.lua"+kill); code == 0 || strings.Count(got, "\n") != 1 || !strings.Contains(got, "node 1") {
		t.Errorf("exit %d, and\n%s", code, got)
	}
	if got, code := inOwnJobs(t, files, "weft run s.lua survive=true"+kill); code != 0 || strings.Count(got, "nil\t2\t3\n") != 1 {
		t.Errorf("with survive: exit %d, and\n%s", code, got)
	}
	if got, code := inOwnJobs(t, files, "weft run s.lua survive=true idle=true"+kill); code == 0 || !strings.Contains(got, "node 1") || strings.Contains(got, "went on") {
		t.Errorf("with a process that does not survive: exit %d, and\n%s", code, got)
	}
	got, code := inOwnJobs(t, files, "weft run s.lua survive=true idle=true all=true"+kill)
	if code != 0 || !strings.Contains(got, "nil\tnil\t3\n") || !strings.Contains(got, "node1 has been evicted") {
		t.Errorf("with machine:survive: exit %d, and\n%s", code, got)
	}
}

func TestAnInterruptOfOneProcessIsExplainedForAll(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("a script learns its process's id from /proc")
	}
	files := map[string]string{"s.lua": `local m = machine.job() m:spmd(function(node)
		if node.id == 1 then node:send(m.nodes[2], "") return node:recv() end
		node:recv()
		local f = io.open("part", "w") f:write(io.open("/proc/self/stat"):read "*n") f:close() os.rename("part", "pid")
		sim.sleep(1000)
	end)`}
	got, code := inOwnJobs(t, files, `weft run s.lua --live & while [ ! -e pid ] && kill -0 $!; do sleep 0.05; done; kill $(cat pid); wait $!`)
	if want := regexp.MustCompile(`^weft: .*on node2.*: interrupted.*\n(  .*\n)*  spmd1 on node1 .*\n$`); code != exitInterrupted || !want.MatchString(got) {
		t.Errorf("exit %d, and\n%s", code, got)
	}
}

// Open MPI ends a job as soon as one process exits with an error, and this report fills the pipe that it goes to.
func TestNoProcessExitsBeforeAFailureIsReported(t *testing.T) {
	files := map[string]string{"s.lua": `for i = 1, 2000 do result{text = ("x"):rep(100)} end machine.job():spmd(function(n) assert(n.id == 1) end)`}
	const line = `export WEFT_JOB=late WEFT_NODES=2
		(WEFT_NODE=2 weft run s.lua --live --format csv; echo second exits $? >> log) &
		WEFT_NODE=1 weft run s.lua --live --format csv 2>/dev/null | (read header; sleep 0.3; echo reading >> log; cat > rows)
		wait; cat log`
	if got, _ := inOwnJobs(t, files, line); got != "reading\nsecond exits 1\n" {
		t.Errorf("got\n%s", got)
	}
}

func TestAScriptUnderSrunAndMpirun(t *testing.T) {
	files := map[string]string{"s.lua": `local m, text = machine.job(), io.read()
		result{got = table.concat(m:spmd(function(n) return text .. n.id end))}
		m:spmd(function(n) return n.id == 2 and n:recv() end)`}
	for _, starter := range []string{
		"srun -O -n 3", "mpirun.mpich -iface lo -np 3",
		"mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca oob_tcp_if_include lo -np 3",
	} {
		program := strings.Fields(starter)[0]
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil || program == "srun" && os.Getenv("SLURM_CONF") == "" {
				t.Skip("needs", program)
			}
			got, code := inOwnJobs(t, files, "echo x | "+starter+" weft run s.lua --live --format csv")
			if code != exitDeadlock || strings.Count(got, "got\nx1x2x3\n") != 1 || strings.Count(got, "spmd2 on node2 waits for a message") != 1 {
				t.Errorf("exit %d, and\n%s", code, got)
			}
		})
	}
}

// The columns that are left out hold times, or counts that depend on them.
func TestExperimentsGiveTheSameLogicalResultsLive(t *testing.T) {
	for words, timed := range map[string][]string{
		"lbts/phold nodes=3 lookahead=0,0.3 processes=12 until_time=3 work=1us": {"rounds", "time_ms", "speedup"},
		"lbts/multicast nodes=3":                                      {"multicast_us", "barrier_us", "join_us"},
		"lbts/fm size=1KiB messages=3":                                {"latency_us", "mb_per_s"},
		"mxn/heat side=6 periods=3":                                   {"time_ms"},
		"mxn/synch ranks=2 steps=5 step=1ms interval=1ms imbalance=0": {"time_ms", "snapshots", "torn", "control_messages"},
		"mxn/halo across=2 tile=4 step=0":                             {"step_us"},
	} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			var rows [2][]map[string]any
			for i, flag := range []string{"", "--live"} {
				output, code := inOwnJobs(t, nil, "weft run "+words+" --format json "+flag+" 2>notes; grep -v 'joined by TCP' notes; true")
				if err := json.Unmarshal([]byte(output), &rows[i]); err != nil || code != 0 || len(rows[i]) == 0 {
					t.Fatalf("%s printed\n%s", flag, output)
				}
				for _, row := range rows[i] {
					for _, column := range timed {
						delete(row, column)
					}
				}
			}
			if !reflect.DeepEqual(rows[0], rows[1]) {
				t.Errorf("simulated: %v\nlive: %v", rows[0], rows[1])
			}
		})
	}
}
