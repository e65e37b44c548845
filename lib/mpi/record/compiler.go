package record

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// chooseCompiler returns an mpicc that goes with the launcher and the program: the one given, if there is one.
func (p commandParts) chooseCompiler(given []string) ([]string, error) {
	if p.holdsMPI != "" && p.program.word == "" {
		return nil, errors.New(p.holdsMPI + linkedStatically)
	}
	if p.launcher.family != "" && p.program.family != "" && p.launcher.family != p.program.family {
		return nil, fmt.Errorf("%s belongs to %s, and %s to %s: they do not go together; use the launcher of the program's library",
			p.launcher.word, p.launcher.family, p.program.word, p.program.family)
	}
	guide := p.program
	if p.launcher.family != "" {
		guide = p.launcher
	}
	if len(given) > 0 {
		return guide.check(given)
	}
	var refusal error
	for _, candidate := range p.compilers(guide.family) {
		if _, err := exec.LookPath(candidate); err != nil {
			continue
		}
		compiler, err := guide.check([]string{candidate})
		if err == nil {
			return compiler, nil
		}
		refusal = cmp.Or(refusal, err)
	}
	return nil, fmt.Errorf("%w; name the MPI compiler of the program's library with --mpicc", cmp.Or(refusal, errors.New("there is no mpicc on PATH")))
}

// compilers lists the likely names of the right mpicc, best first.
func (p commandParts) compilers(want family) []string {
	var names []string
	if p.launcher.word != "" {
		names = append(names, filepath.Dir(p.launcher.path)+"/mpicc"+launcherName.FindStringSubmatch(filepath.Base(p.launcher.word))[1])
		if target, err := filepath.EvalSymlinks(p.launcher.path); err == nil {
			names = append(names, filepath.Dir(target)+"/mpicc")
		}
	}
	switch names = append(names, "mpicc"); want {
	case openMPI:
		names = append(names, "mpicc.openmpi")
	case mpich:
		names = append(names, "mpicc.mpich")
	}
	return names
}

// check returns a compiler with its whole path, if it works and is of this part's family.
func (p part) check(compiler []string) ([]string, error) {
	path, err := exec.LookPath(compiler[0])
	if err != nil {
		return nil, fmt.Errorf("cannot run %s: %w", compiler[0], errors.Unwrap(err))
	}
	if path, err = filepath.Abs(path); err != nil {
		return nil, err
	}
	var complaints bytes.Buffer
	probe := exec.Command(path, slices.Concat(compiler[1:], []string{"-E", "-x", "c", "-"})...)
	probe.Stdin, probe.Stderr = strings.NewReader("#include <mpi.h>\n#ifdef OPEN_MPI\nweft_found_open_mpi\n#endif\n"), &complaints
	output, err := probe.Output()
	if err != nil {
		return nil, fmt.Errorf("%s cannot compile a program for MPI (%.300s)", compiler[0], cmp.Or(strings.Join(strings.Fields(complaints.String()), " "), err.Error()))
	}
	found := mpich
	if bytes.Contains(output, []byte("weft_found_open_mpi")) {
		found = openMPI
	}
	if p.family != "" && found != p.family {
		return nil, fmt.Errorf("%s belongs to %s, and %s to %s: they do not go together", compiler[0], found, p.word, p.family)
	}
	return slices.Concat([]string{path}, compiler[1:]), nil
}
