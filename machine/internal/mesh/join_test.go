package mesh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/spf13/afero"
)

func environment(pairs string) func(string) string {
	values := map[string]string{}
	for pair := range strings.FieldsSeq(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

type joined struct {
	*Mesh
	err error
}

// arrive starts to join the job that the variables describe.
func arrive(t *testing.T, fs afero.Fs, node int, variables string) <-chan joined {
	result := make(chan joined, 1)
	go func() {
		m, err := Join(t.Context(), fs, environment(fmt.Sprint("WEFT_JOB=j WEFT_JOB_DIR=/jobs WEFT_NODES=2 WEFT_NODE=", node, " ", variables)))
		if err == nil {
			context.AfterFunc(t.Context(), m.Sever)
		}
		result <- joined{m, err}
	}()
	return result
}

func expectError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q", err, part)
		}
	}
}

func succeed(t *testing.T, from <-chan joined) *witness {
	t.Helper()
	j := next(t, from)
	if j.err != nil {
		t.Fatal(j.err)
	}
	return listenTo(j.Mesh)
}

func fileOfJob(fs afero.Fs) recordFile {
	return folder{fs: fs, path: "/jobs"}.fileFor(place{name: "j"})
}

func awaitRecord(t *testing.T, fs afero.Fs) *record {
	t.Helper()
	for range 6000 {
		if r, err := fileOfJob(fs).read(); err == nil {
			return r
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Fatal("no record was written")
	return nil
}

func TestTwoJobsInOneFolderDoNotMeetAndLeaveNothing(t *testing.T) {
	t.Parallel()
	fs := afero.NewMemMapFs()
	a1, b2 := arrive(t, fs, 1, "WEFT_JOB=a"), arrive(t, fs, 2, "WEFT_JOB=b")
	b1, a2 := arrive(t, fs, 1, "WEFT_JOB=b"), arrive(t, fs, 2, "WEFT_JOB=a")
	pairs := map[string][2]*witness{"a": {succeed(t, a1), succeed(t, a2)}, "b": {succeed(t, b1), succeed(t, b2)}}
	jobs, skipped := Jobs(t.Context(), fs, environment("WEFT_JOB_DIR=/jobs"))
	if len(jobs) != 2 || skipped != nil {
		t.Fatal(jobs, skipped)
	}
	if text, err := jobs[0].Status(t.Context()); text != "status from rank 0" {
		t.Errorf("the status is %q, %v", text, err)
	}
	expectError(t, next(t, arrive(t, fs, 1, "WEFT_JOB=a")).err, "a job named a is running already")
	for name, pair := range pairs {
		if pair[0].Send(1, Message{Data: name}); next(t, pair[1].messages).Data != name {
			t.Error("the jobs are crossed")
		}
		pair[0].Close()
		pair[1].Close()
	}
	if left := names(fs, "/jobs"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestTheLeftoversOfADeadJobAreReplaced(t *testing.T) {
	t.Parallel()
	// What now listens on the dead job's port is another job, with another secret.
	other := local(t, 1)[0]
	stale := record{Format: recordFormat, Version: version, Name: "j", Size: 2, Secret: randomBytes(secretBytes), System: "elsewhere",
		Doors: []door{{Member{Rank: hubRank, Host: hostname()}, other.porter.addresses}}}
	for _, text := range [][]byte{stale.text(), stale.text()[:40], nil} {
		fs := afero.NewMemMapFs()
		if err := errors.Join(fs.Mkdir("/jobs", 0o700), afero.WriteFile(fs, fileOfJob(fs).path, text, 0o600)); err != nil {
			t.Fatal(err)
		}
		second := arrive(t, fs, 2, "")
		time.Sleep(20 * time.Millisecond)
		succeed(t, arrive(t, fs, 1, ""))
		succeed(t, second)
	}
}

func TestListingClearsAwayOnlyJobsThatHaveEnded(t *testing.T) {
	t.Parallel()
	fs, other := afero.NewMemMapFs(), local(t, 1)[0]
	for name, r := range map[string]record{
		"killed here":    {System: thisSystem(), Doors: []door{{Member: Member{Host: hostname(), PID: 1 << 30}}}},
		"alive here":     {System: thisSystem(), Doors: []door{{Member: Member{Host: hostname(), PID: os.Getpid()}}}},
		"killed far off": {SpansHosts: true, Doors: []door{{Member{Host: "far"}, other.porter.addresses}}},
		"alive far off":  {SpansHosts: true, Secret: other.record.Secret, Doors: []door{{Member{Host: "far"}, other.porter.addresses}}},
	} {
		if r.Format, r.Version, r.Name, r.Size = recordFormat, version, name, 1; r.Secret == nil {
			r.Secret = randomBytes(secretBytes)
		}
		if err := (folder{fs: fs, path: "/jobs"}).fileFor(place{name: name}).create(&r); err != nil {
			t.Fatal(err)
		}
	}
	jobs, _ := Jobs(t.Context(), fs, environment("WEFT_JOB_DIR=/jobs"))
	if len(jobs) != 2 || !strings.HasPrefix(jobs[0].Name, "alive") || !strings.HasPrefix(jobs[1].Name, "alive") || len(names(fs, "/jobs")) != 2 {
		t.Errorf("got %v, and the files %v", jobs, names(fs, "/jobs"))
	}
}

func TestStrangersAreDroppedWithoutHarm(t *testing.T) {
	t.Parallel()
	fs := afero.NewMemMapFs()
	first := arrive(t, fs, 1, "")
	visit := func(d door) {
		var conns []net.Conn
		for _, bytes := range append(make([]string, maxStrangers+10), "GET / HTTP/1.0\r\n\r\n", "weft\x02\x00\x00\x00", "weft\x01\x00\x00\x00"+strings.Repeat("x", 64)) {
			conn, err := net.Dial("tcp", d.Addresses[0].String())
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = conn.Close() })
			_, _ = io.WriteString(conn, bytes)
			conns = append(conns, conn)
		}
		for _, conn := range append(conns[len(conns)-3:], conns[0]) {
			_ = conn.SetDeadline(time.Now().Add(greetingTimeout / 2))
			if got, err := io.ReadAll(conn); errors.Is(err, os.ErrDeadlineExceeded) || len(got) > len(magic)+4+nonceBytes {
				t.Errorf("a stranger got %d bytes, and %v", len(got), err)
			}
		}
		if _, err := dial(t.Context(), d, randomBytes(secretBytes), greeting{Purpose: toAsk}); !errors.Is(err, errStranger) {
			t.Errorf("with the wrong secret: %v", err)
		}
	}
	visit(awaitRecord(t, fs).Doors[0])
	b, a := succeed(t, arrive(t, fs, 2, "")), succeed(t, first)
	visit(awaitRecord(t, fs).Doors[1])
	if a.Send(1, Message{Data: "fine"}); next(t, b.messages).Data != "fine" || len(a.deaths)+len(b.deaths) > 0 {
		t.Error("the job was harmed")
	}
}

// A tape plays bytes to a handshake, and records what that sends.
type tape struct {
	io.Reader
	sent bytes.Buffer
}

func (t *tape) Write(p []byte) (int, error) { return t.sent.Write(p) }

func TestAProofServesOnlyOnce(t *testing.T) {
	secret := randomBytes(secretBytes)
	fromDialler, toListener, _ := os.Pipe()
	fromListener, toDialler, _ := os.Pipe()
	var dialler, listener bytes.Buffer
	type both struct {
		io.Reader
		io.Writer
	}
	done := make(chan error)
	go func() { done <- handshake(both{fromDialler, io.MultiWriter(&listener, toDialler)}, secret, false) }()
	if err := errors.Join(handshake(both{fromListener, io.MultiWriter(&dialler, toListener)}, secret, true), <-done); err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(dialler.Bytes(), secret) || bytes.Contains(listener.Bytes(), secret) {
		t.Error("the secret was sent")
	}
	mirror := &bytes.Buffer{}
	for name, err := range map[string]error{
		"a replayed dialler":  handshake(&tape{Reader: &dialler}, secret, false),
		"a replayed listener": handshake(&tape{Reader: &listener}, secret, true),
		"a mirror":            handshake(mirror, secret, true),
	} {
		if !errors.Is(err, errStranger) {
			t.Errorf("%s: %v", name, err)
		}
	}
	expectError(t, handshake(&tape{Reader: strings.NewReader("weft\x07\x00\x00\x00")}, secret, true), "version 7", "version 1")
}

func TestJoiningFailsClearly(t *testing.T) {
	t.Parallel()
	fs := afero.NewMemMapFs()
	expectError(t, next(t, arrive(t, fs, 2, "WEFT_JOIN_TIMEOUT=50ms")).err, "node 1 did not join within 50ms", "/jobs", "WEFT_JOIN_TIMEOUT")
	expectError(t, next(t, arrive(t, fs, 1, "WEFT_JOIN_TIMEOUT=0.05 WEFT_NODES=4")).err, "node 2 did not join within 50ms, nor did nodes 3 and 4")
	expectError(t, next(t, arrive(t, fs, 1, "WEFT_JOIN_TIMEOUT=soon")).err, `WEFT_JOIN_TIMEOUT is "soon"`)
	expectError(t, next(t, arrive(t, fs, 3, "")).err, `WEFT_NODE is "3", but must be a whole number from 1 to 2`)
	if left := names(fs, "/jobs"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	_ = afero.WriteFile(fs, fileOfJob(fs).path, []byte(`{"Format":"weft-job","Version":2,"Doors":7}`), 0o600)
	expectError(t, next(t, arrive(t, fs, 2, "")).err, "version 2", "one release")

	fs = afero.NewMemMapFs()
	first := arrive(t, fs, 1, "WEFT_NODES=3")
	expectError(t, next(t, arrive(t, fs, 2, "")).err, "it has 3 processes, and this one claims to be node 2 of 2")
	r := awaitRecord(t, fs)
	second, err := dial(t.Context(), r.Doors[0], r.Secret, greeting{Purpose: toJoin, From: door{Member: Member{Rank: 1}}, Size: 3})
	if err != nil {
		t.Fatal(err)
	}
	expectError(t, next(t, arrive(t, fs, 2, "WEFT_NODES=3")).err, "node 2 has joined it already")
	second.close()
	expectError(t, next(t, first).err, "node 2 died")
}

func TestOnlyAPrivateFolderIsUsed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there are no permission bits")
	}
	t.Parallel()
	fs := afero.NewOsFs()
	for want, spoil := range map[string]func(dir string) error{
		"can be written by other users": func(dir string) error { return os.Chmod(dir, 0o770) },
		"belongs to another user":       func(dir string) error { return os.Chown(dir, os.Geteuid()+1, -1) },
	} {
		if dir := t.TempDir(); spoil(dir) == nil { // only root can give a folder away
			expectError(t, next(t, arrive(t, fs, 1, "WEFT_JOB_DIR="+dir)).err, dir, want)
			expectError(t, next(t, arrive(t, fs, 2, "WEFT_JOB_DIR="+dir)).err, dir, want)
		}
	}
	dir := filepath.Join(t.TempDir(), "new")
	arrive(t, fs, 1, "WEFT_JOB_DIR="+dir)
	path := folder{path: dir}.fileFor(place{name: "j"}).path
	info, err := os.Stat(path)
	for ; err != nil; info, err = os.Stat(path) {
		time.Sleep(10 * time.Millisecond)
	}
	if info.Mode() != 0o600 || os.Chmod(path, 0o640) != nil {
		t.Fatalf("the record has the mode %v", info.Mode())
	}
	expectError(t, next(t, arrive(t, fs, 2, "WEFT_JOB_DIR="+dir)).err, "is open to other users")
}

func TestTheInnermostStarterGivesThePlace(t *testing.T) {
	const (
		batch   = "SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=8 "
		step    = batch + "SLURM_STEP_ID=2 SLURM_PROCID=5 SLURM_STEP_NUM_TASKS=8 SLURM_STEP_NUM_NODES=2 "
		openMPI = "OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=3 OMPI_COMM_WORLD_LOCAL_SIZE=3 PMIX_NAMESPACE=n "
		hydra   = "PMI_RANK=2 PMI_SIZE=4 MPI_LOCALNRANKS=2 "
	)
	places := map[string]string{
		batch:                             "not part of a job",
		step + "SLURM_STEP_ID=4294967290": "not part of a job",
		step:                              "slurm-7.2 5/8 true",
		step + "PMI_RANK=5 PMI_SIZE=8":    "slurm-7.2 5/8 true",
		step + openMPI:                    " 1/3 false",
		step + hydra:                      "set WEFT_JOB",
		step + hydra + "WEFT_JOB=x":       "x 2/4 true",
		step + openMPI + "WEFT_JOB=l WEFT_NODE=2 WEFT_NODES=2 WEFT_LAUNCHER=9 WEFT_INTERFACE=ib0": "l 1/2 false",
		"WEFT_NODE=1 WEFT_NODES=1": "WEFT_JOB must name the job",
	}
	for variables, want := range places {
		p, err := findPlace(afero.NewMemMapFs(), environment(variables))
		if got := fmt.Sprintf("%s %d/%d %v %v", p.name, p.rank, p.size, p.spansHosts, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", variables, got, want)
		}
	}
	if InJob(environment(batch)) || InJob(environment(step+"SLURM_STEP_NUM_TASKS=1")) || !InJob(environment(step)) {
		t.Error("only a step of several tasks is a job")
	}
}

func TestTheBestAddressesComeFirst(t *testing.T) {
	var ports []port
	for pair := range strings.FieldsSeq("lo=127.0.0.1 docker0=172.17.0.1 eth0=fd00::2 eth0=fe80::2 eth0=10.0.0.2 ib0=10.1.0.2") {
		name, address, _ := strings.Cut(pair, "=")
		ports = append(ports, port{name, netip.MustParseAddr(address)})
	}
	for wanted, want := range map[string]string{
		"": "[10.1.0.2 10.0.0.2 fd00::2 172.17.0.1]", "eth0": "[10.0.0.2 fd00::2]", "lo": "[127.0.0.1]",
		"10.0.0.0/16, ib0, eth7": "[10.0.0.2 10.1.0.2]", "10.1.0.2": "[10.1.0.2]", "eth7": "[]",
	} {
		if got, err := chooseAddresses(ports, wanted); fmt.Sprint(got) != want || (err != nil) != (want == "[]") {
			t.Errorf("%q: got %v, %v; want %s", wanted, got, err, want)
		}
	}
}
