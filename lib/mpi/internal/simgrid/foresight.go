package simgrid

import "slices"

// foresight is what a rank's later lines say of its tests and waitalls, of which the trace does not tell what they completed.
type foresight struct {
	// lastTests has the line of a test, in order, for each request that the test found complete.
	lastTests []int
	// spared has, by a request's line, that of a later wait or test that names it. No waitall between the two has that request.
	spared map[int]int
	// guessed counts the requests that the stream has given to a test or a waitall, which may yet prove wrong.
	guessed map[key]int
}

// A guess is that a test completed a request. Both are lines, and the test's is 0 once the guess has proved wrong.
type guess struct{ test, request int }

// A history is that of the requests with one key.
type history struct {
	open []int // their lines, oldest first
	// tests counts those since the key was last used otherwise.
	tests, lastTest int
	// These can be taken back: indices of guesses, and the requests that went to the last waitall that had too few.
	guesses, swept []int
}

// A seer reads one rank's lines. It takes a request as complete at its last test before its key is used for a new one,
// or at the next waitall, and takes that back when a later line needs the request.
type seer struct {
	keys, active map[key]*history // active has those that may have open requests
	open         int
	guesses      []guess
	settled      int // the guesses before the last waitall
	spared       map[int]int
}

// foresee leaves errors for the stream to meet.
func (t *Trace) foresee(rank int) *foresight {
	s := seer{keys: map[key]*history{}, active: map[key]*history{}, spared: map[int]int{}}
	for a := t.actions(rank); ; {
		name, rest, err := a.next()
		if err != nil {
			return s.finish()
		}
		f := fields{Words: rest}
		switch string(name) {
		case "test":
			h := s.named(f.key().settled(), a.Line())
			h.tests, h.lastTest = h.tests+1, a.Line()
		case "wait":
			if h := s.named(f.key().settled(), a.Line()); len(h.open) > 0 {
				h.open, h.tests, s.open = h.open[1:], 0, s.open-1
			}
		case "waitall":
			if f.More() {
				s.waitAll(f.whole(""))
			} else {
				s.waitAll(s.open)
			}
		case "isend", "irsend", "ISsend", "ibsend":
			s.begin(key{rank, f.whole(""), f.whole("")}, a.Line())
		case "irecv":
			s.begin(key{f.whole(""), rank, f.whole("")}, a.Line())
		default:
			if len(name) > 0 && name[0] == 'i' {
				if _, _, tag := collectiveNamed(name[1:]); tag != 0 {
					s.begin(key{nobody, nobody, tag}, a.Line())
				}
			}
		}
	}
}

func (s *seer) history(k key) *history {
	h := s.keys[k]
	if h == nil {
		h = &history{}
		s.keys[k] = h
	}
	s.active[k] = h
	return h
}

func (s *seer) begin(k key, line int) {
	h := s.history(k)
	s.trustTests(h)
	h.open, s.open = append(h.open, line), s.open+1
}

// trustTests completes a request for each test, at the last of them.
func (s *seer) trustTests(h *history) {
	for ; h.tests > 0 && len(h.open) > 0; h.tests-- {
		h.guesses, s.guesses = append(h.guesses, len(s.guesses)), append(s.guesses, guess{h.lastTest, h.open[0]})
		h.open, s.open = h.open[1:], s.open-1
	}
	h.tests = 0
}

// named returns the history of a key that a wait or a test names. If it has no open request, the newest that was taken as complete was not.
func (s *seer) named(k key, line int) *history {
	h := s.history(k)
	for len(h.open) == 0 && len(h.guesses)+len(h.swept) > 0 {
		g, swept := &guess{}, 0
		if n := len(h.guesses); n > 0 {
			g = &s.guesses[h.guesses[n-1]]
		}
		if n := len(h.swept); n > 0 {
			swept = h.swept[n-1]
		}
		if swept > g.request {
			h.swept = h.swept[:len(h.swept)-1]
			s.spare(h, swept, line)
		} else if h.guesses = h.guesses[:len(h.guesses)-1]; g.test != 0 {
			g.test = 0
			s.spare(h, g.request, line)
		}
	}
	return h
}

func (s *seer) spare(h *history, request, until int) {
	h.open, s.open, s.spared[request] = append(h.open, request), s.open+1, until
}

// waitAll goes by the number of requests that the call had: too few leave some to their tests, and too many take some from them.
func (s *seer) waitAll(count int) {
	if count < s.open {
		for _, h := range s.active {
			s.trustTests(h)
		}
	} else {
		for i := len(s.guesses) - 1; i >= s.settled && count > s.open; i-- {
			if s.guesses[i].test != 0 {
				s.guesses[i].test, s.open = 0, s.open+1
			}
		}
	}
	for k, h := range s.active {
		if count < s.open && len(h.open) > 0 {
			h.swept = append(h.swept[:0], h.open...)
		}
		if h.open, h.tests = h.open[:0], 0; len(h.guesses)+len(h.swept) == 0 {
			delete(s.keys, k)
		}
	}
	clear(s.active)
	s.open, s.settled = 0, len(s.guesses)
}

func (s *seer) finish() *foresight {
	for _, h := range s.active {
		s.trustTests(h)
	}
	f := &foresight{spared: s.spared, guessed: map[key]int{}}
	for _, g := range s.guesses {
		if g.test != 0 {
			f.lastTests = append(f.lastTests, g.test)
		}
	}
	slices.Sort(f.lastTests)
	return f
}
