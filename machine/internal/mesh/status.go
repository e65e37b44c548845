package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/afero"
)

const (
	// probeTimeout is how long a process has to pick up, and statusTimeout how long to say what the job is doing.
	probeTimeout  = 3 * time.Second
	statusTimeout = 15 * time.Second
	// maxAsked is how many of a job's processes are tried.
	maxAsked = 8
)

// A Job is one that is running.
type Job struct {
	Name     string
	Size     int
	Programs string
	Hosts    []string
	Started  time.Time
	record   *record
}

// A foundRecord is a record or the reason why it cannot be read, and its file if it has one.
type foundRecord struct {
	*record
	file *recordFile
	err  error
}

// Jobs lists the user's jobs that have a process on this host or that span hosts, oldest first, and removes the records
// of those that have ended. The errors are for records and folders that it could not read.
func Jobs(ctx context.Context, fs afero.Fs, getenv func(string) string) (jobs []Job, skipped []error) {
	found := heldRecords(fs)
	var seen []string
	for _, spansHosts := range []bool{false, true} {
		f, err := meetingFolder(fs, getenv, spansHosts)
		if err != nil || slices.Contains(seen, f.path) {
			continue
		}
		seen = append(seen, f.path)
		records, err := f.records()
		if err != nil && !errors.Is(err, os.ErrNotExist) {
			skipped = append(skipped, err)
		}
		found = append(found, dropEnded(ctx, records)...)
		if err == nil {
			f.tidy()
		}
	}
	for _, each := range found {
		if each.err != nil {
			skipped = append(skipped, each.err)
		} else if !slices.ContainsFunc(jobs, func(j Job) bool { return slices.Equal(j.record.Secret, each.Secret) }) {
			jobs = append(jobs, each.job())
		}
	}
	slices.SortFunc(jobs, func(a, b Job) int { return a.Started.Compare(b.Started) })
	return jobs, skipped
}

// dropEnded removes the records of jobs on other hosts whose processes are all shown to have ended.
func dropEnded(ctx context.Context, found []foundRecord) []foundRecord {
	var probes sync.WaitGroup
	for i, each := range found {
		probes.Go(func() {
			if each.err == nil && each.SpansHosts && nobodyThere(each.answers(ctx)) {
				each.file.remove(each.record)
				found[i].file = nil
			}
		})
	}
	probes.Wait()
	return slices.DeleteFunc(found, func(each foundRecord) bool { return each.file == nil })
}

// answers returns nil if a process of the job picks up, and otherwise the failure that proves the least.
func (r *record) answers(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	results := make(chan error, len(r.Doors))
	for _, d := range r.Doors {
		go func() {
			l, err := r.call(ctx, d, toProbe)
			if err == nil {
				l.close()
			}
			results <- err
		}()
	}
	failure := errStranger
	for range r.Doors {
		if err := <-results; err == nil {
			return nil
		} else if !nobodyThere(err) {
			failure = err
		}
	}
	return failure
}

func (r *record) call(ctx context.Context, d door, why purpose) (*link, error) {
	if !r.SpansHosts && d.Member.Host != hostname() {
		return nil, fmt.Errorf("it listens only within %s, so ask there", d.Member.Host)
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return dial(ctx, d, r.Secret, greeting{Purpose: why})
}

func (r *record) job() Job {
	j := Job{Name: r.Name, Size: r.Size, Started: r.Started, record: r}
	var members []Member
	for _, d := range r.Doors {
		if members = append(members, d.Member); !slices.Contains(j.Hosts, d.Member.Host) {
			j.Hosts = append(j.Hosts, d.Member.Host)
		}
	}
	j.Programs = listPrograms(members)
	return j
}

func listPrograms(members []Member) string {
	var programs []string
	for _, member := range members {
		programs = append(programs, member.Program)
	}
	return strings.Join(slices.Compact(programs), ", ")
}

// Status asks the job who waits for what. The first process that answers speaks for all.
func (j Job) Status(ctx context.Context) (string, error) {
	var silent []string
	for _, d := range j.record.Doors[:min(len(j.record.Doors), maxAsked)] {
		text, err := j.record.ask(ctx, d)
		switch {
		case ctx.Err() != nil:
			return "", context.Cause(ctx)
		case err == nil:
			return strings.Join(append(silent, text), "\n"), nil
		case nobodyThere(err):
			silent = append(silent, fmt.Sprintf("%v has ended.", j.record.speaker(d)))
		case errors.Is(err, errSilent), errors.Is(err, context.DeadlineExceeded):
			silent = append(silent, fmt.Sprintf("%v does not answer; it may be stopped.", j.record.speaker(d)))
		default:
			silent = append(silent, fmt.Sprintf("%v cannot be asked: %v.", j.record.speaker(d), err))
		}
	}
	return "", fmt.Errorf("no answer from the job %s:\n  %s", j.Name, strings.Join(silent, "\n  "))
}

func (r *record) speaker(d door) string {
	if d.Member.Rank == hubRank {
		return fmt.Sprintf("the process that starts it (pid %d on %s)", d.Member.PID, d.Member.Host)
	}
	return d.Member.String()
}

func (r *record) ask(ctx context.Context, d door) (string, error) {
	l, err := r.call(ctx, d, toAsk)
	if err != nil {
		return "", err
	}
	defer l.close()
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	context.AfterFunc(ctx, l.close)
	var parts assembler
	for {
		kind, payload, err := l.frames.next()
		if err != nil {
			return "", cmp.Or(ctx.Err(), err)
		}
		if text, whole, err := parts.add(kind, payload); whole || err != nil {
			return text.Data, err
		}
	}
}

// answer serves one who only asks.
func answer(l *link, g greeting, status func() string) {
	if g.Purpose != toAsk && g.Purpose != toProbe {
		l.dismiss(note{Refusal: "it expects no such connection"})
		return
	}
	l.out.tell(note{Welcome: true})
	if g.Purpose == toAsk {
		l.out.send(Message{Data: status()})
	}
	l.dismiss(note{Goodbye: true})
}
