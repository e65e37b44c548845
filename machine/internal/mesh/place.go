package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/afero"
)

// The variables that the launcher sets, and that a user may.
const (
	envJob         = "WEFT_JOB"
	envNode        = "WEFT_NODE"
	envNodes       = "WEFT_NODES"
	envGroup       = "WEFT_GROUP"
	envGroupFirst  = "WEFT_GROUP_FIRST"
	envGroupNodes  = "WEFT_GROUP_NODES"
	envLauncher    = "WEFT_LAUNCHER"
	envFolder      = "WEFT_JOB_DIR"
	envInterface   = "WEFT_INTERFACE"
	envJoinTimeout = "WEFT_JOIN_TIMEOUT"
	envHostTimeout = "WEFT_HOST_TIMEOUT"
)

// MaxSize is the most processes that a job may have. Each is connected to every other.
const MaxSize = 4096

// ErrNoJob is Join's error in a program that was started by itself.
var ErrNoJob = errors.New("this program is not part of a job: start it with weft launch, srun or mpirun")

// A place is what the environment tells a process about its job.
type place struct {
	// name is for people. With unique, it tells this job from every other.
	name, unique string
	rank, size   int
	// group is the same in consecutive processes of one group.
	group                string
	launched, spansHosts bool
}

type starter int

const (
	byNobody starter = iota
	byWeft
	byOpenMPI
	byHydra
	bySlurm
)

// startedBy finds the innermost starter: weft launch may run under mpirun, and either within Slurm.
func startedBy(getenv func(string) string) starter {
	// The shells of sbatch and salloc have a rank too, but no step, or one of the numbers that Slurm reserves.
	step, err := strconv.ParseUint(getenv("SLURM_STEP_ID"), 10, 32)
	switch {
	case getenv(envNode) != "":
		return byWeft
	case getenv("OMPI_COMM_WORLD_RANK") != "":
		return byOpenMPI
	case getenv("PMI_RANK") != "" && getenv("MPI_LOCALNRANKS") != "": // srun --mpi=pmi2 sets only the first
		return byHydra
	case err == nil && step < 0xfffffff0 && getenv("SLURM_STEP_NUM_TASKS") != "":
		return bySlurm
	}
	return byNobody
}

// InJob reports whether this process was started as one of a job's, and so should Join and start no others.
// A lone task of srun, such as an interactive shell, was not, though it can Join.
func InJob(getenv func(string) string) bool {
	by := startedBy(getenv)
	return by != byNobody && (by != bySlurm || getenv("SLURM_STEP_NUM_TASKS") != "1")
}

// variables reads the environment, and keeps the first error.
type variables struct {
	get func(string) string
	err error
}

func (v *variables) number(name string, least, most int) int {
	n, err := strconv.Atoi(strings.TrimSpace(v.get(name)))
	if err != nil || n < least || n > most {
		v.err = cmp.Or(v.err, fmt.Errorf("%s is %q, but must be a whole number from %d to %d", name, v.get(name), least, most))
	}
	return n
}

// duration reads a time, for which 0 stands for no limit.
func (v *variables) duration(name string, otherwise time.Duration) time.Duration {
	text := strings.TrimSpace(v.get(name))
	if text == "" {
		return otherwise
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		d, err = time.ParseDuration(text + "s")
	}
	if err != nil || d < 0 {
		v.err = cmp.Or(v.err, fmt.Errorf("%s is %q, but must be a time such as 30s or 10m, or 0 for no limit", name, text))
	}
	return d
}

type timeouts struct{ join, host time.Duration }

func readTimeouts(getenv func(string) string) (timeouts, error) {
	v := variables{get: getenv}
	t := timeouts{join: v.duration(envJoinTimeout, 5*time.Minute), host: v.duration(envHostTimeout, 10*time.Second)}
	t.join = cmp.Or(t.join, math.MaxInt64)
	return t, v.err
}

func findPlace(fs afero.Fs, getenv func(string) string) (place, error) {
	v := variables{get: getenv}
	var p place
	switch startedBy(getenv) {
	case byNobody:
		return p, ErrNoJob
	case byWeft:
		p.size = v.number(envNodes, 1, MaxSize)
		p.rank = v.number(envNode, 1, p.size) - 1
		p.launched = getenv(envLauncher) != ""
		p.spansHosts = !p.launched && getenv(envInterface) != ""
		if p.name = getenv(envJob); p.name == "" {
			v.err = cmp.Or(v.err, fmt.Errorf("%s is set, so %s must name the job", envNode, envJob))
		}
	case byOpenMPI:
		p.size = v.number("OMPI_COMM_WORLD_SIZE", 1, MaxSize)
		p.rank = v.number("OMPI_COMM_WORLD_RANK", 0, p.size-1)
		p.group = getenv("OMPI_MCA_orte_app_num")
		p.spansHosts = v.number("OMPI_COMM_WORLD_LOCAL_SIZE", 1, p.size) < p.size
		// Before version 5 the namespace has only 16 bits that differ between jobs, but the second is random.
		v.nameAfter(&p, getenv("PMIX_NAMESPACE")+getenv("OMPI_MCA_orte_precondition_transports"))
	case byHydra:
		p.size = v.number("PMI_SIZE", 1, MaxSize)
		p.rank = v.number("PMI_RANK", 0, p.size-1)
		p.spansHosts = v.number("MPI_LOCALNRANKS", 1, p.size) < p.size
		identity := hydraControlPort(fs, os.Getppid())
		if identity == "" && !p.spansHosts && getenv(envJob) == "" {
			identity = fmt.Sprint(hostname(), ":", os.Getppid())
		}
		v.nameAfter(&p, identity)
	case bySlurm:
		p.size = v.number("SLURM_STEP_NUM_TASKS", 1, MaxSize)
		p.rank = v.number("SLURM_PROCID", 0, p.size-1)
		p.spansHosts = v.number("SLURM_STEP_NUM_NODES", 1, math.MaxInt32) > 1
		p.name = cmp.Or(getenv(envJob), "slurm-"+getenv("SLURM_JOB_ID")+"."+getenv("SLURM_STEP_ID"))
		p.unique = fmt.Sprintf("%s %s.%s %s", getenv("SLURM_CLUSTER_NAME"), getenv("SLURM_JOB_ID"), getenv("SLURM_STEP_ID"), getenv("SLURM_RESTART_COUNT"))
	}
	p.group = cmp.Or(getenv(envGroup), p.group, digest(strings.Join(os.Args, "\x00")))
	return p, v.err
}

func (v *variables) nameAfter(p *place, identity string) {
	p.name, p.unique = cmp.Or(v.get(envJob), "mpirun-"+digest(identity)[:6]), identity
	if identity == "" && v.get(envJob) == "" {
		v.err = cmp.Or(v.err, fmt.Errorf("this mpirun does not say which job is which: set %s to a name that no other job has", envJob))
	}
}

// hydraControlPort finds the address of MPICH's mpirun on the command line of the proxy that started this process.
// No variable tells its jobs apart, and a question over PMI would make mpirun take the program for an MPI one.
func hydraControlPort(fs afero.Fs, pid int) string {
	for pid > 1 {
		line, _ := afero.ReadFile(fs, fmt.Sprintf("/proc/%d/cmdline", pid))
		words := strings.Split(string(line), "\x00")
		if i := slices.Index(words, "--control-port"); i > 0 && i+1 < len(words) && strings.Contains(words[0], "hydra") {
			return words[i+1]
		}
		status, _ := afero.ReadFile(fs, fmt.Sprintf("/proc/%d/status", pid))
		_, parent, _ := strings.Cut(string(status), "\nPPid:")
		if _, err := fmt.Sscan(parent, &pid); err != nil {
			break
		}
	}
	return ""
}

func hostname() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "localhost")
}

// ProgramName is what reports call a command: the script that it runs, or else the program.
func ProgramName(command []string) string {
	if len(command) == 0 {
		return "a program"
	}
	program := filepath.Base(command[0])
	if strings.HasPrefix(program, "weft") && len(command) > 2 && command[1] == "run" && !strings.HasPrefix(command[2], "-") {
		return command[2]
	}
	if strings.HasPrefix(program, "python") || strings.HasPrefix(program, "weft") {
		for _, word := range command[1:] {
			if extension := filepath.Ext(word); extension == ".py" || extension == ".lua" {
				return filepath.Base(word)
			}
		}
	}
	return program
}
