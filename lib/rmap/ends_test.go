package rmap

import (
	"bytes"
	"errors"
	"fmt"
	"testing"
)

func newTarget() *Target {
	return &Target{Address: 0x40, Key: 7, Base: 0x100, Memory: []byte{0x11, 0x22, 0x33, 0x44}, VerifyBuffer: 2}
}

func TestTargetGivesEveryStatus(t *testing.T) {
	const untouched = "11223344"
	header := func(instruction string, address, length int) string {
		return fmt.Sprintf("40 01 %s 07 21 0009 %010x %06x", instruction, address, length)
	}
	write, verified := header("6C", 0x101, 2), header("7C", 0x101, 2)
	for _, c := range []struct {
		name         string
		raw          []byte
		status       Status
		memory, data string
	}{
		{"write", sealed(t, verified, "AABB"), Success, "11AABB44", ""},
		{"write to one address", sealed(t, header("68", 0x103, 2), "AABB"), Success, "112233BB", ""},
		{"read", sealed(t, header("4C", 0x102, 2)), Success, untouched, "3344"},
		{"read one address", sealed(t, header("48", 0x103, 3)), Success, untouched, "444444"},
		{"modify", sealed(t, header("5C", 0x102, 4), "FF00 0FF0"), Success, "11223F04", "3344"},
		{"failed", sealed(t, write, "AABB"), GeneralError, untouched, ""},
		{"unused code", sealed(t, header("58", 0x100, 1)), UnusedCommand, untouched, ""},
		{"unused type", sealed(t, header("CC", 0x100, 1)), UnusedCommand, untouched, ""},
		{"key", sealed(t, "40 01 4C 08 21 0009 0000000100 000001"), InvalidKey, untouched, ""},
		{"verified, bad CRC", append(sealed(t, verified), 0xAA, 0xBB, 0), InvalidDataCRC, untouched, ""},
		{"unverified, bad CRC", append(sealed(t, write), 0xAA, 0xBB, 0), InvalidDataCRC, "11AABB44", ""},
		{"short", append(sealed(t, write), 0xAA), EarlyEOP, "11AA3344", ""},
		{"long", sealed(t, write, "AABBCC"), TooMuchData, "11AABB44", ""},
		{"read with data", sealed(t, header("4C", 0x100, 1), "AA"), TooMuchData, untouched, ""},
		{"EEP", sealed(t, verified, "AABB"), EEP, untouched, ""},
		{"overrun", sealed(t, header("7C", 0x100, 3), "AABBCC"), VerifyBufferOverrun, untouched, ""},
		{"past the end", sealed(t, header("4C", 0x103, 2)), NotAuthorised, untouched, ""},
		{"before the start", sealed(t, header("4C", 0xFF, 2)), NotAuthorised, untouched, ""},
		{"read only", sealed(t, write, "AABB"), NotAuthorised, untouched, ""},
		{"odd modify", sealed(t, header("5C", 0x100, 3), "AABBCC"), InvalidRMWLength, untouched, ""},
		{"other target", sealed(t, "41 01 4C 07 21 0009 0000000100 000001"), InvalidTarget, untouched, ""},
	} {
		target := newTarget()
		target.Failed, target.ReadOnly = c.name == "failed", c.name == "read only"
		raw, outcome := target.Receive(c.raw, c.name == "EEP")
		reply, err := Decode(raw)
		if err != nil || reply.Status != c.status || reply.Transaction != 9 || !bytes.Equal(reply.Data, unhex(t, c.data)) {
			t.Errorf("%s: reply %+v (%v), want status %d and data %s", c.name, reply, err, c.status, c.data)
		}
		if (outcome == nil) != (c.status == Success) || !bytes.Equal(target.Memory, unhex(t, c.memory)) {
			t.Errorf("%s: outcome %v, memory % x, want %s", c.name, outcome, target.Memory, c.memory)
		}
	}
}

func TestTargetStaysSilent(t *testing.T) {
	read := sealed(t, "40 01 4C 07 21 0009 0000000100 000001")
	for _, c := range []struct {
		raw  []byte
		want error
	}{
		{read[:15], errShortHeader},
		{append(bytes.Clone(read[:15]), ^read[15]), errHeaderCRC},
		{read, EEP},
		{sealed(t, "21 01 28 00 40 0006"), errNotCommand},
		{sealed(t, "40 01 64 07 21 0009 0000000100 000001", "AA"), nil},
	} {
		if reply, err := newTarget().Receive(c.raw, errors.Is(c.want, EEP)); reply != nil || !errors.Is(err, c.want) {
			t.Errorf("% x: reply % x, error %v, want silence and %v", c.raw, reply, err, c.want)
		}
	}
}

func TestInitiatorMatchesEachReplyOnce(t *testing.T) {
	in, target := Initiator{Address: 0x21}, newTarget()
	var replies [3][]byte
	for i := range replies {
		_, raw, _ := in.Start(Packet{Target: 0x40, Key: 7, Address: 0x100 + uint64(i), Length: 1})
		replies[i], _ = target.Receive(raw, false)
	}
	in.Abandon(1)
	for step, c := range []struct {
		raw  []byte
		want error
		data string
	}{
		{replies[2], nil, "33"},
		{replies[2], errUnexpected, ""},
		{replies[1], errUnexpected, ""},
		{replies[0][:13], EarlyEOP, ""},
		{sealed(t, "21 01 28 00 40 0000"), errMismatch, ""},
		{replies[0], nil, "11"},
	} {
		if reply, err := in.Receive(c.raw, false); !errors.Is(err, c.want) || !bytes.Equal(reply.Data, unhex(t, c.data)) {
			t.Errorf("step %d: data % x, error %v, want %s and %v", step, reply.Data, err, c.data, c.want)
		}
	}
}

func TestTransactionIDsWrapRoundThoseInUse(t *testing.T) {
	var in Initiator
	for range transactionIDs {
		if _, _, err := in.Start(Packet{}); err != nil {
			t.Fatal(err)
		}
	}
	if _, _, err := in.Start(Packet{}); err == nil {
		t.Fatal("an id was used twice")
	}
	in.Abandon(500)
	if id, _, err := in.Start(Packet{}); id != 500 || err != nil {
		t.Errorf("got id %d (%v), want 500", id, err)
	}
}

func Example() {
	target := Target{Address: 0x40, Memory: []byte("telemetry")}
	initiator := Initiator{Address: 0x21}

	_, command, _ := initiator.Start(Packet{Operation: Read, Increment: true, Target: 0x40, Address: 4, Length: 5})
	answer, _ := target.Receive(command, false)
	reply, _ := initiator.Receive(answer, false)
	fmt.Printf("%s: %s\n", reply.Status, reply.Data)
	// Output: success: metry
}
