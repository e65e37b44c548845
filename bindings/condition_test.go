package bindings

import "testing"

func TestAConditionSeesTheMainScriptsBlocks(t *testing.T) {
	s := sit(t, Config{})
	if err := s.run("s.lua", "for round = 1, 3 do sim.reset() local held = 0 for i = 1, 5 * round do held = i sim.sleep(us) end end"); err != nil {
		t.Fatal(err)
	}
	s.expect(`sim.rewind { when = "held > 7" }`, "back at 7 us in world 3, after 7 events; sim.run() goes on")
	s.expect("round, held", "2\t8")
}

func TestAConditionThatChangesTheRunLeavesNoMark(t *testing.T) {
	s := sit(t, Config{})
	s.enter("n, asked = 0, 0 function ask() asked = asked + 1 return n == 3 end", ticker, "sim.run()", "sim.rewind { when = 'ask()' }")
	s.expect("n, asked", "3\t0")
}

const manyNames = `local early = 0
for i = 1, 3 do sim.sleep(us) early = i end
local late = 0
for load = 1, 3 do sim.sleep(us) late = load end
local function wait(early, count) sim.sleep(us) end
count = 1
wait(100, 100)
failed = true
sim.spawn("worker", function() for own = 1, 3 do sim.sleep(us) end end)
sim.run()`

func TestAConditionFindsItsFirstMomentAndSoDoesASavedTest(t *testing.T) {
	for when, c := range map[string]struct{ microseconds, note string }{
		"early > 1 or late > 1":     {"2", ""},
		"late ~= 0":                 {"4", ""},
		"load == 2":                 {"4", ""},
		"i ~= 1":                    {"1", ""},
		"failed or late == 2":       {"5", ""},
		"failed":                    {"7", ""},
		"early == 3 and count == 1": {"6", ""},
		"sim.process('worker'):locals().own == 2": {"8", ""},
		"early > limit": {"10", "there was no limit until 10 us"},
		"early > bound": {"10", "there was no bound until 10 us"},
		"erly ~= 0":     {"0", "no variable called erly"},
	} {
		t.Run(when, func(t *testing.T) {
			s := sit(t, Config{})
			if err := s.run("s.lua", manyNames); err != nil {
				t.Fatal(err)
			}
			s.enter("local limit = 1", "bound = 1", `sim.rewind { when = "`+when+`" }`)
			s.noted(c.note)
			s.expect("sim.now_ps() / 1e6", c.microseconds)
			s.enter("sim.save_test 'a_test.lua'")
		})
	}
}

func TestAConditionThatWasNeverTrueSaysWhatItLacked(t *testing.T) {
	s := sit(t, Config{})
	if err := s.run("s.lua", manyNames); err != nil {
		t.Fatal(err)
	}
	s.refuses("sim.rewind { when = 'own ~= 1' }", "sim.process(NAME):locals().own")
	s.enter("limit = 2")
	s.refuses("sim.rewind { when = 'early < limit' }", "there was no limit until 10 us")
}
