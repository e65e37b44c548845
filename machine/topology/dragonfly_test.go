package topology

import (
	"fmt"
	"strings"
	"testing"
)

func TestADragonflyJoinsEveryTwoGroupsEvenly(t *testing.T) {
	for perGroup := 1; perGroup <= 5; perGroup++ {
		for global := 1; global <= 3; global++ {
			for groups := 2; groups <= perGroup*global+1; groups++ {
				c := Dragonfly{Groups: groups, PerGroup: perGroup, PerSwitch: 1, GlobalLinks: global, Ports: perGroup + global, Networks: 1}
				g, err := c.Build()
				if err != nil {
					t.Fatal(c, err)
				}
				local, between, globals := map[[2]int]bool{}, map[[2]int]int{}, 0
				for _, l := range g.Links[len(g.Nodes):] {
					a, b := g.Devices[l.Ends[0].Device].Number, g.Devices[l.Ends[1].Device].Number
					if max(l.Ends[0].Port, l.Ends[1].Port) >= c.Ports {
						t.Errorf("%+v: %v", c, l)
					}
					if a/perGroup == b/perGroup {
						local[[2]int{a, b}] = true
					} else {
						between[[2]int{a / perGroup, b / perGroup}]++
						globals++
					}
				}
				slots := perGroup * global
				if len(local) != groups*perGroup*(perGroup-1)/2 || len(between) != groups*(groups-1)/2 || globals != groups*(slots-slots*groups%2)/2 {
					t.Errorf("%+v: %d local links, and %d between %d pairs of groups", c, len(local), globals, len(between))
				}
				for pair, count := range between {
					if count != slots/(groups-1) && count != ceilDiv(slots, groups-1) {
						t.Errorf("%+v: %d links between groups %v", c, count, pair)
					}
				}
			}
		}
	}
}

func TestADragonflysSizesFollowFromThoseGiven(t *testing.T) {
	for c, want := range map[Dragonfly]string{
		{}:                                  "72 nodes, 9 groups of 4",
		{PerSwitch: 4}:                      "1056 nodes, 33 groups of 8",
		{PerGroup: 6}:                       "342 nodes, 19 groups of 6",
		{GlobalLinks: 1}:                    "6 nodes, 3 groups of 2",
		{Nodes: 1}:                          "1 nodes, 1 groups of 2",
		{Nodes: 72}:                         "72 nodes, 9 groups of 4",
		{Nodes: 73}:                         "73 nodes, 5 groups of 6",
		{Nodes: 1024}:                       "1024 nodes, 32 groups of 8",
		{Groups: 9}:                         "72 nodes, 9 groups of 4",
		{Groups: 9, PerGroup: 2}:            "18 nodes, 9 groups of 2",
		{Nodes: 128, Groups: 4}:             "128 nodes, 4 groups of 8",
		{Nodes: 96, Groups: 4, PerGroup: 3}: "96 nodes, 4 groups of 3",
		{Nodes: 64, PerSwitch: 1, GlobalLinks: 3}:        "64 nodes, 11 groups of 6",
		{Groups: 9, PerSwitch: 2, GlobalLinks: 1}:        "144 nodes, 9 groups of 8",
		{Groups: 10, PerGroup: 4, GlobalLinks: 2}:        "can join at most 9 groups, not 10",
		{Nodes: 9, Groups: 2, PerGroup: 2, PerSwitch: 2}: "hold 8 nodes, not 9",
		{PerSwitch: 9}:                          "each switch needs 35 ports",
		{PerGroup: 4096, GlobalLinks: MaxNodes}: "more than the 32768",
		{Groups: -1}:                            "do not include -1",
	} {
		c.Ports, c.Networks = 32, 1
		g, err := c.Build()
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%d nodes, %d groups of %d", len(g.Nodes), len(g.Switches)/g.GroupSize, g.GroupSize)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%+v: %s, want %s", c, got, want)
		}
	}
}
