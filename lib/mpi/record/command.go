package record

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/afero"
)

// A family is a set of MPI libraries whose programs, launchers and shims go together. It is empty if it is not known.
type family string

const (
	openMPI family = "Open MPI"
	// mpich takes in the libraries that derive from it, such as Intel's, Cray's and MVAPICH.
	mpich family = "MPICH"
)

// A part is a file that a command names.
type part struct {
	word, path string
	family     family
}

// commandParts is what can be learnt of a command before it runs. Any part may be missing, as when a script hides it.
type commandParts struct {
	words      []string
	launcher   part
	launcherAt int
	program    part
	// holdsMPI is a program with MPI linked into it, and static one that loads no library at all.
	holdsMPI, static string
}

func inspect(fsys afero.Fs, words []string) commandParts {
	parts := commandParts{words: words}
	for i, word := range words {
		path, err := exec.LookPath(word)
		if err != nil { // launchers also look in the working folder
			path, err = exec.LookPath("./" + word)
		}
		switch {
		case err != nil:
		case parts.launcher.word == "" && launcherName.MatchString(filepath.Base(word)):
			parts.launcher, parts.launcherAt = part{word, path, launcherFamily(path)}, i
		case parts.program.word == "":
			parts.inspectProgram(fsys, word, path)
		}
	}
	return parts
}

// launcherName captures what follows the name of an MPI launcher, such as ".mpich".
var launcherName = regexp.MustCompile(`^(?:mpirun|mpiexec|orterun)([.-](?:hydra|mpich|openmpi|mvapich).*)?$`)

func launcherFamily(path string) family {
	output, _ := exec.Command(path, "--version").CombinedOutput() // one that does not say is of no known family
	switch version := string(output); {
	case strings.Contains(version, "Open MPI"), strings.Contains(version, "OpenRTE"):
		return openMPI
	case strings.Contains(version, "HYDRA"), strings.Contains(version, "Intel(R) MPI"):
		return mpich
	}
	return ""
}

func (p *commandParts) inspectProgram(fsys afero.Fs, word, path string) {
	file, err := fsys.Open(path)
	if err != nil {
		return
	}
	defer func() { _ = file.Close() }() // nothing was written
	program, err := elf.NewFile(file)
	if err != nil {
		return // a script
	}
	libraries, _ := program.ImportedLibraries() // a static program has none, and a stripped one no symbols
	for _, library := range libraries {
		if family := libraryFamily(library); family != "" {
			p.program = part{word, path, family}
			return
		}
	}
	symbols, _ := program.Symbols()
	if slices.ContainsFunc(symbols, func(s elf.Symbol) bool { return s.Name == "PMPI_Init" && s.Section != elf.SHN_UNDEF }) {
		p.holdsMPI = word
	}
	if len(libraries) == 0 {
		p.static = word
	}
}

func libraryFamily(library string) family {
	begins := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(library, prefix) })
	}
	switch {
	case begins("libmpich", "libmpifort", "libmpi.so.12"):
		return mpich
	case begins("libmpi_mpifh", "libmpi_usempi", "libmpi.so.20", "libmpi.so.40"):
		return openMPI
	}
	return ""
}

const linkedStatically = " is linked statically, so the shim cannot come between it and MPI; link it with the shared MPI library"

func (p commandParts) whyNothingWasRecorded() string {
	if p.static != "" && p.program.word == "" {
		return p.static + linkedStatically
	}
	return "no process returned from MPI_Init under the shim. The program failed before that or never calls it, " +
		"has MPI linked into it statically, or was started without LD_PRELOAD"
}

// preloading makes the command, with the shim in every process that it starts.
func (p commandParts) preloading(shim, folder string) *exec.Cmd {
	// The shim comes last, so that another profiler hears of each call too, and passes it on.
	settings := []string{"LD_PRELOAD=" + strings.TrimSpace(os.Getenv("LD_PRELOAD")+" "+shim), "WEFT_RECORD=" + folder}
	words := p.words
	if p.launcher.family == openMPI {
		words, settings = p.exporting(settings)
	}
	command := exec.Command(words[0], words[1:]...)
	command.Env = append(os.Environ(), settings...)
	return command
}

// exporting tells Open MPI's launcher to take the settings to other hosts. It has two ways, and refuses a mixture.
func (p commandParts) exporting(settings []string) (words, allSettings []string) {
	const list, names = "mca_base_env_list", ";LD_PRELOAD;WEFT_RECORD"
	words = slices.Clone(p.words)
	if at := slices.Index(words[:len(words)-1], list); at > p.launcherAt {
		words[at+1] += names
		return words, settings
	}
	if listed := os.Getenv("OMPI_MCA_" + list); listed != "" {
		return words, append(settings, "OMPI_MCA_"+list+"="+listed+names)
	}
	for at := len(words) - 1; at >= p.launcherAt; at-- {
		if at == p.launcherAt || words[at] == ":" {
			words = slices.Insert(words, at+1, "-x", "LD_PRELOAD", "-x", "WEFT_RECORD")
		}
	}
	return words, settings
}

// runPassingSignals returns the command's exit code, as a shell would give it.
func runPassingSignals(command *exec.Cmd, signals <-chan os.Signal) (int, error) {
	select {
	case signal := <-signals:
		return 0, fmt.Errorf("a signal came before the command had started: %v", signal)
	default:
	}
	if err := command.Start(); err != nil {
		return 0, err
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()
	for {
		select {
		case signal := <-signals:
			_ = command.Process.Signal(signal) // it may have just ended
		case err := <-ended:
			if command.ProcessState == nil {
				return 0, err
			}
			if status, ok := command.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
				return 128 + int(status.Signal()), nil
			}
			return command.ProcessState.ExitCode(), nil
		}
	}
}
