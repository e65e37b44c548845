package bindings

import (
	"strings"
	"testing"
)

const ownTime = `local time = {less = function(x, y) return x.n < y.n end, infinity = {n = math.huge}} `

const oneRound = `show(m:spmd(function(n) local kit, lbts = rti.init(n, {time = time})
	kit.tm:start(stamp(10 - n.id), function(t) lbts = t.n end) return kit:tick_until(function() return lbts end) end))`

func TestRTIKitPrintsLiveWhatItDoesInASimulation(t *testing.T) {
	for name, script := range map[string]string{
		"a plain time type": ownTime + `local function stamp(n) return {n = n} end ` + oneRound,
		"an encoded one": ownTime + `local function stamp(n) return setmetatable({n = n}, {}) end
			time.encode, time.decode = function(t) return string.pack("d", t.n) end, function(s) return stamp(string.unpack("d", s)) end ` + oneRound,
		"set-up by the main script": `local kits, h = {}
			for i, n in ipairs(m.nodes) do kits[i] = rti.init(n) h = kits[i].fm:register("h", function(x, from) print(x:read().value[1], from.name) end) end
			kits[1].fm:send(c, h, blob(5, {7})) repeat until kits[3]:tick() > 0 print(kits[2].tm:counters().rounds)`,
		"federates": `show(m:spmd(function(n) if n == a then return "idle" end
			local fed = rti.federate(n, {federates = {pair = {c, b}}, lookahead = 1, subscribe = {"news"}})
			fed:send("news", 1, blob(3, n.id))
			local _, events = fed:advance(1)
			local _, hint = pcall(fed.send, fed, "nwes", 9)
			return {events[1].data.value, events[2].data.value, hint, (fed:holder())} end))`,
		"a named tree, whose rounds have more messages than a star's four": `local sent = m:spmd(function(n)
			local fed = rti.federate(n, {lookahead = 1, algorithm = "tree"})
			for time = 1, 40 do fed:advance(time) end return fed:counters().messages end) print(sent[1] + sent[2] + sent[3] > 5 * 40)`,
		"status": `m:spmd(function(n) local fed = rti.federate(n, {lookahead = 1, subscribe = {n.name}})
			if n == a then fed:send("node2", 1) fed:advance(1) end fed:resign() end) print(rti.status())`,
	} {
		t.Run(name, func(t *testing.T) {
			want := runIn(t, 0, threeNodes+script)
			if want.failure != "" || want.output == "" {
				t.Fatalf("in simulation: %+v", want)
			}
			if got := runIn(t, 3, threeNodes+script); got != want {
				t.Errorf("live: %+v\nsimulated: %+v", got, want)
			}
		})
	}
}

func TestRTIKitSaysWhatALiveRunCannotDo(t *testing.T) {
	for want, script := range map[string]string{
		"give the time type an encode and a decode": ownTime + `local function stamp(n) return {n = n, f = print} end ` + oneRound,
		"node2 is another program":                  `a:spawn(function() rti.init(b) end) sim.run()`,
		"only a process on node1":                   `rti.init(a).mcast:create("g")`,
		"only a process on node2":                   `rti.federate(b)`,
		"node3 holds the bound at 1": `m:spmd(function(n) local fed = rti.federate(n, {lookahead = 1, patience = 20 * ms})
			while n == c do sim.sleep(ms) end fed:advance(5) end)`,
	} {
		if got := runIn(t, 3, threeNodes+script); !strings.Contains(got.failure, want) {
			t.Errorf("got %+v, want an error with %q", got, want)
		}
	}
}
