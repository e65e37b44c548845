package lua51

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"
)

// The generator expands <rule> with one of the rule's lines. The first line of a rule does not
// recurse, and is taken once the tree is deep. Names stand for types: a to d and g hold numbers,
// s a string, x and y anything, t a table of numbers, l a list, and o an object with metamethods.
const grammar = `
== N
a
b
c
d
g
== X
x
y
h
t.any
== n
<small>
<N>
<N>
<N>
<constant>
t.k
#l
#(<s>)
(<n> + <n>)
(<n> - <n>)
(<n> * <n> + 0)
(<n> / 4)
(<n> % <divisor> + 0)
(<small> ^ <small>)
(0 - -(<n>))
(<b> and <n> or <n>)
(<nothing> or <n>)
(<numeral> + <n>)
(<n> - <numeral>)
note(<n>)
(two(<n>))
select("#", <list>)
(bump())
#{<numbers>}
(math.floor(<n>) + 0)
math.max(<n>, <n>)
(l[<small>] or 0)
(o + <n>)
(<numeral> * o)
(o % <n>)
(-o)
o[<small>]
o(<n>)
o:method(<n>)
((<s>):byte(<index>) or 0)
((<s>):find(<pattern>, <index>) or 0)
(function(a, ...) <block> return <n> end)(<n>, <list>)
== small
1
2
3
4
== constant
0
7
0.1
1234567.5
1e15
0x10
010
2^53
== divisor
3
-3
0.3
1000
== index
1
2
-1
-3
0
9
== numeral
"010"
" 1e2 "
"0x1F"
"-.5"
== nothing
nil
false
none()
t.absent
(<b> and nil)
== s
s
"ab c"
"(x1) = 20, y"
""
<s> .. <n> .. ""
(<n> .. <s>)
(<s> .. o)
tostring(<n>)
type(<v>)
(<s>):sub(<index>, <index>)
(<s>):upper()
(<s>):rep(<small>):reverse()
((<s>):gsub(<pattern>, <replacement>))
((<s>):match(<pattern>) or "no") .. ""
("%<flags><width><verb>"):format(<n> % 1e6 - 100)
("%<width>s|%q"):format(<s>, <s>)
table.concat(l, ",")
(<b> and <s> or <s>)
== pattern
"<item>"
"<item><item>"
"^<item><item>"
"<item>(<item>)<item>"
"(<item>)()<item>$"
"(<class>)<item>%1"
"%b()"
"%f[%w]<item>"
== item
<class>
<class>*
<class>+
<class>-
<class>?
== class
.
%a
%d
%s
%W
%p
[a-c1]
[^%d ]
b
== replacement
"<%0>"
"%1%%"
string.upper
{a = 1, b = false}
function(c, ...) return <b> and c .. "!" end
== flags
-
+
0
#
+0
== width
1
8
.0
10.3
.12
== verb
d
x
X
o
e
f
g
== b
true
false
<n> < <n>
<n> >= <n>
<n> == <n>
<s> <= <s>
(<v>) ~= (<v>)
not (<v>)
(<b> and <b>)
(<b> or <b>)
not (<b> or <b> and <b>)
o < p
o >= p
o == p
== v
nil
<X>
<X>
<n>
<s>
<b>
(<v> and <v>)
(<v> or <v>)
<X> and <X> or <X>
(...)
note(<v>)
({<v>, k = <v>, <list>})[<small>]
== list
<v>
<v>, <list>
...
two(<n>)
none()
unpack(l)
select(<small>, <list>)
pcall(function(...) <block> return <list> end, <list>)
== numbers
<n>
<n>, <numbers>
two(<n>)
two(<n>), k = two(<n>)
== block
note(<v>)
<statement>
<statement> <statement>
<statement> <statement> <statement>
== loop
<block>
<block> if <b> then break end <block>
if <b> then break end
if false then local _ end <block>
local a = <n> keep(function() a = a + 1 return a end) <block>
do local b = <n> keep(function() return b end) if <b> then break end b = <n> end
== statement
note(<list>)
<N> = <n>
<N> = <n>
s = (<s>):sub(1, 20)
<X> = <v>
<N>, <N> = <n>, <n>
a, b = b, a
a, b, c = b, c, a + b
g, t.k = <n>, <n>
<X>, <X>, <X> = <list>
t[a], a = a, <n> note(t[a])
<N>, o[<small>], <N> = <n>, two(<n>)
local <local>, <local> = <n>, <n>
local x, y = <list>
local x = <v>
local x note(x)
do local x = function() return type(x) end note(x()) end
do local function f(n, ...) if n > 0 then return f(n - 1, n, ...) end return ... end note(f(<small>, <list>)) end
do <block> end
if <v> then <block> end
if <b> then <block> elseif <v> then <block> else <block> end
for a = 1, <small> do <loop> end
for b = <numeral> % 3, -1, "-1" do <loop> end
for c, d in ipairs({<numbers>}) do <loop> end
for y in (<s>):sub(1, 4):gmatch(<pattern>) do <loop> end
for x in function(state, last) note(state, last) end do end
do local i = 0 while i < 3 and (<v>) do i = i + 1 <loop> end end
do local i = 0 repeat i = i + 1 local c = i <loop> until i > 2 or <b> end
if <b> then return <list> end
keep(function() <N> = <N> + 1 return <N> end)
note(pcall(function(...) <block> <mistake> <block> end, <list>))
note(xpcall(function(...) local d = <n> keep(function() return d end) <mistake> end, function(e) return e end))
do local co = coroutine.create(function(...) <block> x, y = coroutine.yield(<list>) <block> return coroutine.yield() end) for i = 1, 4 do note(coroutine.resume(co, <list>)) note(coroutine.status(co)) end end
for a in coroutine.wrap(function(...) for i = 1, 2 do coroutine.yield(<n>) end end) do <loop> end
note(pcall(coroutine.wrap(function(...) <block> <mistake> end)))
table.insert(l, <n>) l[6] = nil
table.insert(l, 1, <n>) l[6] = nil
note(table.remove(l, <small>))
l[#l] = nil
table.sort(l, function(p, q) return p > q end)
== local
a
b
c
== mistake
error(<s>)
error(<v> and "level", 0)
assert(<v>)
undefined()
t.absent.k = 1
t:absent()
a = a + t.absent
s = s .. missing
a = #missing
a = -t
note(a < s)
note(t < l)
for i = 1, t do end
note(("x"):rep())
`

const prelude = `
local kept
function note(...)
  local parts = {}
  for i = 1, select("#", ...) do parts[i] = tostring((select(i, ...))):gsub("%-nan", "nan") end
  print(table.concat(parts, " "))
  return ...
end
do local all = note function note(...) all(...) return (...) end end
function two(n) return n, n + 1 end
function none() end
function keep(f) kept[#kept + 1] = f end
local meta = {
  __index = function(_, k) return note(k) end, __newindex = function(_, k, v) note(k, v) end,
  __add = function(_, n) return n + 1 end, __mul = function(s) return #s end, __mod = function() return 5 end,
  __unm = function() return 6 end, __call = function(_, n) return n end,
  __concat = function(s) return type(s) end,
  __lt = function(x, y) return x.rank < y.rank end, __eq = function() return true end,
}
o = setmetatable({ rank = 1, method = function(self, n) return self.rank + n end }, meta)
p = setmetatable({ rank = 2 }, meta)
function try(number, source)
  kept, g, h = {}, 5, nil
  print("program " .. number)
  note(pcall(assert(loadstring(source, "=program")), 8, nil, "z"))
  for i = 1, #kept do note(pcall(kept[i])) end
end
`

type generator struct {
	rules     map[string][]string
	reference *regexp.Regexp
	random    *rand.Rand
}

func newGenerator(seed uint64) *generator {
	g := &generator{map[string][]string{}, regexp.MustCompile(`<[a-zA-Z]+>`), rand.New(rand.NewPCG(seed, 0))}
	for _, rule := range strings.Split(grammar, "\n== ")[1:] {
		lines := strings.Split(strings.TrimSpace(rule), "\n")
		g.rules["<"+lines[0]+">"] = lines[1:]
	}
	return g
}

func (g *generator) expand(text string, depth int) string {
	return g.reference.ReplaceAllStringFunc(text, func(name string) string {
		choices := g.rules[name]
		if depth <= 0 && g.reference.MatchString(strings.Join(choices, "")) {
			return g.expand(choices[0], 0)
		}
		return g.expand(choices[g.random.IntN(len(choices))], depth-1)
	})
}

func (g *generator) program() string {
	return g.expand(`local count = 0 local function bump() count = count + 1 return count end
local a, b, c, d, s, t, l, x, y = 1, 2, 3, 4, "abc 12", {k = 1}, {3, 1, 2}
`+strings.Repeat("<statement>\n", 6)+"return a, b, c, d, g, s, x, y, h, t.k, unpack(l)", 4+g.random.IntN(3))
}

func TestRandomProgramsAgreeWithPUCLua(t *testing.T) {
	batches := uint64(1)
	if os.Getenv("WEFT_LONG") != "" {
		batches = 50
	}
	for seed := range batches {
		g, script := newGenerator(seed), strings.Builder{}
		script.WriteString(prelude)
		programs := make([]string, 500)
		for i := range programs {
			programs[i] = g.program()
			fmt.Fprintf(&script, "try(%d, [==[%s]==])\n", i, programs[i])
		}
		want := strings.Split(reference(t, script.String()), "\nprogram ")
		got := strings.Split(output(Config{}, script.String()), "\nprogram ")
		if len(got) != len(programs) || len(want) != len(programs) {
			t.Fatalf("seed %d: %d programs ran here and %d on PUC Lua: %s", seed, len(got), len(want), got[len(got)-1])
		}
		for i, program := range programs {
			if difference := firstDifference(got[i], want[i]); difference != "" {
				t.Errorf("seed %d, program %d: %s\n%s", seed, i, difference, program)
			}
		}
	}
}

func firstDifference(got, want string) string {
	gotLines, wantLines := strings.Split(got+"\n(end)", "\n"), strings.Split(want+"\n(end)", "\n")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			return fmt.Sprintf("line %d is\n%q, not\n%q", i+1, gotLines[i], wantLines[i])
		}
	}
	return ""
}
