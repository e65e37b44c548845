package mxn

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"weft/lib/internal/wire"
	"weft/machine/fabric"
)

var messageCodec = wire.NewCodec[message]("MxN", 1) //nolint:gochecknoglobals // it never changes

// An id names an object, a connection or a plan in messages. It is a digest of what makes the thing
// unique, so that nodes can arrive at the same one without a word.
type id uint64

func idOf(parts ...any) id {
	digest := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprint(digest, part, "\x00") // a hash takes anything
	}
	return max(1, id(binary.BigEndian.Uint64(digest.Sum(nil))))
}

// never is the number of a transfer that does not come.
const never = math.MaxInt

// A message is all that one node can tell another. It has exactly one of the bodies.
type message struct {
	Conn   id   `cbor:"1,keyasint,omitempty"`
	Orders int  `cbor:"2,keyasint,omitempty"` // those of the connection that the receiver must have had first
	Serial int  `cbor:"3,keyasint,omitempty"` // exposes a second copy, where one would do harm
	Ticket int  `cbor:"4,keyasint,omitempty"` // pairs a question with its answer
	Free   bool `cbor:"5,keyasint,omitempty"` // it serves the main script, so it is not a cost of the connection

	// Between ranks.
	Clear    *leg  `cbor:"6,keyasint,omitempty"`
	Elements *leg  `cbor:"7,keyasint,omitempty"`
	Ack      *leg  `cbor:"8,keyasint,omitempty"`
	Step     *step `cbor:"9,keyasint,omitempty"`
	Load     *load `cbor:"10,keyasint,omitempty"`

	// Questions: to an object's keeper, to a connection's chair, from the chair, to the directory, and from a keeper.
	Join   *call       `cbor:"11,keyasint,omitempty"`
	Call   *call       `cbor:"12,keyasint,omitempty"`
	Watch  *round      `cbor:"13,keyasint,omitempty"`
	Poll   *poll       `cbor:"14,keyasint,omitempty"`
	Probe  *round      `cbor:"15,keyasint,omitempty"`
	Enrol  *objectForm `cbor:"16,keyasint,omitempty"`
	Lookup *lookup     `cbor:"17,keyasint,omitempty"`
	Strike *strike     `cbor:"18,keyasint,omitempty"`
	Adopt  *adoption   `cbor:"19,keyasint,omitempty"`
	Retire *retirement `cbor:"20,keyasint,omitempty"`

	Answer  *answer  `cbor:"21,keyasint,omitempty"`
	Order   *order   `cbor:"22,keyasint,omitempty"`
	Release *release `cbor:"23,keyasint,omitempty"`
}

// A round is a transfer, or a repeat of one.
type round struct {
	_      struct{} `cbor:",toarray"`
	Number int
	Repeat int
}

func (r round) before(q round) bool {
	return r.Number < q.Number || r.Number == q.Number && r.Repeat < q.Repeat
}

// A leg is one pair of ranks in one round.
type leg struct {
	_     struct{} `cbor:",toarray"`
	Round round
	Ranks [2]int
	Epoch int
	Due   *moment // where the source counts time
	After []mark  // the source's own calls on other connections, which came first
}

// A moment is the time for which a transfer fell due on one side.
type moment struct {
	Time, Every float64
	Start       *float64 // the side's, if it was stated
}

// A mark is a place in a connection's orders.
type mark struct {
	Conn   id
	Orders int
}

// A step carries the lowest iteration up or down a lockstep's tree.
type step struct {
	_         struct{} `cbor:",toarray"`
	Side      side
	Lock      int
	From      int
	To        int
	Iteration int
}

type verb uint8

const (
	toConnect verb = iota
	toRequest
	toModify
	toRebind
	toRelease
	toUnregister
	toRebalance
)

// A call is a control call on its way to the node that carries it out.
type call struct {
	Verb verb
	What string  `cbor:",omitempty"` // in words, which all who make the same call must agree on
	By   *caller `cbor:",omitempty"`
	// SetUp counts the calls on this connection of a main script that runs in every process.
	// Callers are the nodes that must all have come to it.
	SetUp   int   `cbor:",omitempty"`
	Callers []int `cbor:",omitempty"`

	Terms     *termsForm   `cbor:",omitempty"`
	Plan      *planRef     `cbor:",omitempty"`
	OwnPlan   bool         `cbor:",omitempty"` // the caller gave the schedule
	Name      string       `cbor:",omitempty"`
	Maker     *maker       `cbor:",omitempty"`
	Objects   []objectForm `cbor:",omitempty"` // the source and the destination, or an object and its successor
	Clock     *clock       `cbor:",omitempty"`
	Standings []standing   `cbor:",omitempty"`
}

// A caller is a rank in a collective call.
type caller struct {
	Object             id
	Name               string
	Rank, Ranks, Index int
	Iteration          int
	Chair              int
	Idle               bool // nothing holds it back, so it must not be the one to act
}

// A maker is the process that made a connection.
type maker struct {
	Node, Process int
	Name          string
}

type termsForm struct {
	Paces [2]Pace
	Order SendOrder
}

// A planRef names a plan. It has the plan itself if the receiver is another program.
type planRef struct {
	ID   id
	Plan fabric.Encoded `cbor:",omitempty"`
}

type answer struct {
	Error     string       `cbor:",omitempty"`
	Differs   bool         `cbor:",omitempty"` // the call is not the one that the other ranks made
	Released  bool         `cbor:",omitempty"`
	Number    int          `cbor:",omitempty"`
	Orders    int          `cbor:",omitempty"`
	Name      string       `cbor:",omitempty"`
	Terms     *termsForm   `cbor:",omitempty"`
	Objects   []objectForm `cbor:",omitempty"`
	Standings []standing   `cbor:",omitempty"`
}

func refusal(err error) *answer { return &answer{Error: err.Error()} }

func (a *answer) err() error {
	switch {
	case a.Error != "":
		return errors.New(a.Error)
	case a.Released:
		return ErrReleased
	}
	return nil
}

// A poll asks a node where its ranks stand, and keeps them there until the next order.
type poll struct {
	Synch  [2]bool
	Course *courseForm `cbor:",omitempty"` // of a new connection
}

type courseForm struct {
	Name         string
	Epoch, First int
	Objects      [2]objectForm
	Plan         planRef
	Order        SendOrder
}

// A standing is how far one rank has come on one side of a connection.
type standing struct {
	Conn                id
	Side                side
	Rank                int
	Iteration, Upcoming int
	Passed              float64 // the time of the iteration before Upcoming
	Closing             bool
	Through             round // it owes nothing up to here
	Progress            progress
}

// progress is a member's last transfer.
type progress struct {
	Last      round
	Iteration int     // in which it began
	Time      float64 // at which it was due
	Every     float64 // the frequency then
}

// An order is the chair's decision on one control call.
type order struct {
	Number    int
	Terms     termsForm
	Running   bool
	Posted    int
	Served    [2]int // no rank needs the cues up to these transfers any more
	Cues      [2][]cue
	Locks     [2]lock
	Course    *courseForm  `cbor:",omitempty"`
	Progress  *[2]progress `cbor:",omitempty"` // for the ranks of a rebalanced object
	Rejoining *rejoining   `cbor:",omitempty"`
}

type release struct {
	Through round // what the sender knows to have ended
	Objects [2]id // whose nodes it has told
	SetUps  int
}

// An objectForm names an object. It describes it too if the receiver is another program.
type objectForm struct {
	ID   id
	Name string
	Spec *specForm `cbor:",omitempty"`
}

type specForm struct {
	Layout                                fabric.Encoded
	Nodes                                 []int
	Type                                  Type
	Access                                Access
	Units, Grid                           string
	Synch, Collective, SizesOnly, InPlace bool
	SetUp                                 bool
	BigEndian                             bool // in the program that sends it
}

type lookup struct {
	Name  string
	All   bool
	Wait  bool
	After id // asks for the successor of this object
}

type strike struct {
	Object    id
	Successor *objectForm `cbor:",omitempty"`
}

type retirement struct {
	Object     id
	Rebalanced bool
	After      []mark     `cbor:",omitempty"`
	Slowest    []standing `cbor:",omitempty"` // on each of its connections
}

type adoption struct {
	Objects [2]objectForm
	Clock   clock
}

type clock struct {
	Iteration int
	Time      float64
	Timed     bool
}

type load struct {
	Successor id
	Ranks     [2]int
}

// betweenRanks says whether the message is one of flow control, which does no harm if it comes twice.
func (m *message) betweenRanks() bool {
	return m.Clear != nil || m.Elements != nil || m.Ack != nil || m.Step != nil
}
