package lua51

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	lua "github.com/yuin/gopher-lua"
)

// osLibrary tells simulated time, which starts at 1970-01-01 UTC.
func (vm *VM) osLibrary() *lua.LTable {
	return vm.library([]entry{
		{"clock", func(L *lua.LState) int { return push(L, lua.LNumber(vm.config.Clock())) }},
		{"date", vm.osDate},
		{"difftime", func(L *lua.LState) int { return push(L, lua.LNumber(vm.checkInt(L, 1)-vm.optInt(L, 2, 0))) }},
		{"execute", vm.refuseProgram},
		{"exit", vm.osExit},
		{"getenv", func(L *lua.LState) int {
			if value, ok := vm.config.LookupEnv(vm.checkString(L, 1)); ok {
				return push(L, lua.LString(value))
			}
			return push(L, lua.LNil)
		}},
		{"remove", func(L *lua.LState) int {
			name := vm.checkString(L, 1)
			return outcome(L, name, vm.config.FS.Remove(name))
		}},
		{"rename", func(L *lua.LState) int {
			name := vm.checkString(L, 1)
			return outcome(L, name, vm.config.FS.Rename(name, vm.checkString(L, 2)))
		}},
		{"setlocale", func(L *lua.LState) int {
			if name := vm.optString(L, 1, ""); name != "" && name != "C" && name != "POSIX" {
				return push(L, lua.LNil)
			}
			return push(L, lua.LString("C"))
		}},
		{"time", vm.osTime},
		{"tmpname", func(L *lua.LState) int {
			f := vm.temporary(L)
			if err := f.close(); err != nil {
				vm.fail(L, "%s", describeFileError(f.name, err))
			}
			return push(L, lua.LString(f.name))
		}},
	})
}

func (vm *VM) refuseProgram(L *lua.LState) int {
	vm.fail(L, "scripts cannot start programs")
	return 0
}

func (vm *VM) osExit(L *lua.LState) int {
	exit := &Exit{}
	if L.Get(1) == lua.LFalse {
		exit.Code = 1
	} else if L.Get(1) != lua.LTrue {
		exit.Code = vm.optInt(L, 1, 0)
	}
	vm.Abort(L, exit)
	return 0
}

func (vm *VM) osTime(L *lua.LState) int {
	if L.Get(1) == lua.LNil {
		return push(L, lua.LNumber(math.Floor(vm.config.Clock())))
	}
	date := vm.checkTable(L, 1)
	field := func(name string, fallback int) int {
		if x, ok := asNumber(L.GetField(date, name)); ok {
			if !(math.Abs(x) <= math.MaxInt32) {
				vm.fail(L, "field '%s' is out of range", name)
			}
			return int(x)
		}
		if fallback < 0 {
			vm.fail(L, "field '%s' missing in date table", name)
		}
		return fallback
	}
	const required = -1
	day, month, year := field("day", required), field("month", required), field("year", required)
	moment := time.Date(year, time.Month(month), day, field("hour", 12), field("min", 0), field("sec", 0), 0, time.UTC)
	return push(L, lua.LNumber(moment.Unix()))
}

func (vm *VM) osDate(L *lua.LState) int {
	format := strings.TrimPrefix(vm.optString(L, 1, "%c"), "!")
	t := time.Unix(int64(vm.optInt(L, 2, int(vm.config.Clock()))), 0).UTC()
	if format == "*t" {
		return push(L, vm.library(nil, map[string]lua.LValue{
			"year": lua.LNumber(t.Year()), "month": lua.LNumber(t.Month()), "day": lua.LNumber(t.Day()),
			"hour": lua.LNumber(t.Hour()), "min": lua.LNumber(t.Minute()), "sec": lua.LNumber(t.Second()),
			"wday": lua.LNumber(t.Weekday() + 1), "yday": lua.LNumber(t.YearDay()), "isdst": lua.LFalse,
		}))
	}
	out := &builder{vm: vm, L: L}
	for i := 0; i < len(format); i++ {
		if format[i] == '%' && i+1 < len(format) {
			i++
			out.add(dateField(t, format[i]))
		} else {
			out.add(format[i : i+1])
		}
	}
	return push(L, out.value())
}

// dateField is one conversion of C's strftime.
func dateField(t time.Time, letter byte) string {
	layouts := [...]string{
		'a': "Mon", 'A': "Monday", 'b': "Jan", 'B': "January", 'c': time.ANSIC, 'd': "02", 'D': "01/02/06",
		'e': "_2", 'F': time.DateOnly, 'h': "Jan", 'H': "15", 'I': "03", 'j': "002", 'm': "01", 'M': "04",
		'n': "\n", 'p': "PM", 'P': "pm", 'r': "03:04:05 PM", 'R': "15:04", 'S': "05", 't': "\t", 'T': time.TimeOnly,
		'x': "01/02/06", 'X': time.TimeOnly, 'y': "06", 'Y': "2006", 'z': "-0700", 'Z': "MST", '%': "%",
	}
	if int(letter) < len(layouts) && layouts[letter] != "" {
		return t.Format(layouts[letter])
	}
	sinceSunday := int(t.Weekday())
	sinceMonday := (sinceSunday + 6) % 7
	weekYear, week := t.ISOWeek()
	switch letter {
	case 'C':
		return fmt.Sprintf("%02d", t.Year()/100)
	case 'G':
		return strconv.Itoa(weekYear)
	case 'g':
		return fmt.Sprintf("%02d", weekYear%100)
	case 'V':
		return fmt.Sprintf("%02d", week)
	case 'k':
		return fmt.Sprintf("%2d", t.Hour())
	case 'l':
		return fmt.Sprintf("%2s", t.Format("3"))
	case 's':
		return strconv.FormatInt(t.Unix(), 10)
	case 'u':
		return strconv.Itoa(sinceMonday + 1)
	case 'w':
		return strconv.Itoa(sinceSunday)
	case 'U':
		return fmt.Sprintf("%02d", (t.YearDay()+6-sinceSunday)/7)
	case 'W':
		return fmt.Sprintf("%02d", (t.YearDay()+6-sinceMonday)/7)
	}
	return string([]byte{'%', letter})
}
