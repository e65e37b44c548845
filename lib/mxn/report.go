package mxn

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// describe gives the lines for each connection, or only for those on which something waits.
func describe(records []siteRecord, onlyStalled bool) (lines []string) {
	byConn := map[id][]siteRecord{}
	for _, r := range records {
		byConn[r.Tally.Conn] = append(byConn[r.Tally.Conn], r)
	}
	var accounts []account
	for _, conn := range slices.Sorted(maps.Keys(byConn)) {
		if a := accountOf(byConn[conn]); a.Name != "" && (a.stalled || !onlyStalled) {
			accounts = append(accounts, a)
		}
	}
	slices.SortStableFunc(accounts, func(a, b account) int { return cmp.Or(cmp.Compare(a.Born, b.Born), cmp.Compare(a.Name, b.Name)) })
	for _, a := range accounts {
		kind := "one-shot"
		if a.Every[source] > 0 {
			kind = fmt.Sprintf("every %g against %g", a.Every[source], a.Every[destination])
		}
		lines = append(lines, fmt.Sprintf("mxn connection %q (%s), transfers ended: %d", a.Name, kind, a.ended))
		lines = slices.Concat(lines, a.describe(source), a.describe(destination))
		for _, call := range a.Chair {
			lines = append(lines, "  "+call)
		}
	}
	return lines
}

// An account is the records of one connection, put together.
type account struct {
	siteRecord
	ended   int
	stalled bool
}

func accountOf(records []siteRecord) account {
	var a account
	var members [2][]memberRecord
	var calls []string
	shares := make([]tally, len(records))
	for i, r := range records {
		if r.Name != "" && (a.Name == "" || r.Orders > a.Orders) {
			a.siteRecord = r
		}
		shares[i], calls = r.Tally, append(calls, r.Chair...)
		members[source], members[destination] = append(members[source], r.Members[source]...), append(members[destination], r.Members[destination]...)
	}
	all := sum(shares)
	a.Members, a.Chair, a.ended, a.stalled = members, calls, all.ended, all.posted > all.ended || len(calls) > 0
	for _, own := range members {
		slices.SortFunc(own, func(a, b memberRecord) int { return cmp.Compare(a.Rank, b.Rank) })
		a.stalled = a.stalled || slices.ContainsFunc(own, func(m memberRecord) bool { return m.Waits })
	}
	return a
}

// describe gives one line to each group of ranks that are in the same state.
func (a *account) describe(s side) []string {
	var states, lines []string
	groups, held := map[string][]int{}, map[int]string{}
	for _, m := range a.Members[s] {
		state := m.State
		if len(m.Peers) > 0 {
			state += ranksText(m.Peers, a.Objects[s.other()])
		} else if m.Needs > 0 {
			if held[m.Needs] == "" {
				held[m.Needs] = a.heldFor(s, m.Needs)
			}
			state += held[m.Needs]
		}
		if groups[state] == nil {
			states = append(states, state)
		}
		groups[state] = append(groups[state], m.Rank)
	}
	for _, state := range states[:min(len(states), maxListed)] {
		lines = append(lines, fmt.Sprintf("  %v %s, %s", s, ranksText(groups[state], a.Objects[s]), state))
	}
	if len(states) > maxListed {
		lines = append(lines, fmt.Sprintf("  and %d more groups of ranks", len(states)-maxListed))
	}
	return lines
}

func (a *account) heldFor(s side, iteration int) string {
	var behind []int
	for _, m := range a.Members[s] {
		if m.Iteration < iteration {
			behind = append(behind, m.Rank)
		}
	}
	if len(behind) == 0 {
		return awaitsMessage
	}
	return ": held by Synch for " + ranksText(behind, a.Objects[s])
}

// ranksText writes ranks, which are in order, as in `ranks 1..3, 7 of "ocean"`.
func ranksText(ranks []int, object string) string {
	var ranges []string
	for i := 0; i < len(ranks); {
		if len(ranges) == maxListed {
			ranges = append(ranges, "and "+strconv.Itoa(len(ranks)-i)+" more")
			break
		}
		lo := ranks[i]
		hi := lo
		for ; i < len(ranks) && ranks[i] == hi; i++ {
			hi++
		}
		ranges = append(ranges, indices(lo, hi))
	}
	noun := "ranks"
	if len(ranks) == 1 {
		noun = "rank"
	}
	return fmt.Sprintf("%s %s of %q", noun, strings.Join(ranges, ", "), object)
}
