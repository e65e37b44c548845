package mesh

import (
	"bytes"
	"testing"
)

// FuzzFrames reads any bytes as a peer's. What comes out is no more than what went in, and survives being sent again.
func FuzzFrames(f *testing.F) {
	message, _ := appendStart(nil, Message{Head: []byte("head"), Data: "data", Value: "value", Zeros: 3})
	f.Add(appendNote(message, note{Death: &Death{How: "died"}}))
	f.Add([]byte("\x05\x00\x00\x00\x01\x00\x02\x01\x01a\x03\x00\x00\x00\x02bc\x00"))
	f.Add(bytes.Join(pieceFrame(Message{Head: []byte("head"), Piece: []byte("piece")}), nil))
	f.Add(appendNote(nil, note{Greeting: &greeting{Purpose: toJoin}, Door: &door{}}))
	f.Fuzz(func(t *testing.T, stream []byte) {
		var parts assembler
		for frames, total := newFrameReader(bytes.NewReader(stream)), 0; ; {
			kind, payload, err := frames.next()
			if err != nil {
				return
			}
			if kind == frameNote {
				_, _ = parseNote(payload)
				continue
			}
			m, whole, err := parts.add(kind, payload)
			if err != nil {
				return
			}
			if !whole {
				continue
			}
			if total += len(m.Head) + len(m.Data) + len(m.Value) + m.Zeros + len(m.Piece); total > len(stream) {
				t.Fatalf("%d bytes came of %d", total, len(stream))
			}
			if m.Piece != nil {
				if again := bytes.Join(pieceFrame(m), nil); !bytes.Equal(again[pieceHeader:], payload) {
					t.Fatalf("%q came back as %q", payload, again)
				}
			} else if frame, rest := appendStart(nil, m); rest.empty() {
				again, _, err := new(assembler).add(frameMessage, frame[frameHeader:])
				if err != nil || !bytes.Equal(again.Head, m.Head) || again.Data != m.Data || again.Value != m.Value || again.Zeros != m.Zeros {
					t.Fatalf("%+v came back as %+v, %v", m, again, err)
				}
			}
		}
	})
}

func FuzzHandshake(f *testing.F) {
	f.Add(append([]byte("weft\x01\x00\x00\x00"), make([]byte, 64)...), true)
	f.Add(append([]byte("weft\x01\x00\x00\x00"), make([]byte, 64)...), false)
	f.Add([]byte("weft\x02\x00\x00\x00"), false)
	f.Fuzz(func(t *testing.T, stream []byte, dialled bool) {
		conn := &tape{Reader: bytes.NewReader(stream)}
		if handshake(conn, randomBytes(secretBytes), dialled) == nil {
			t.Fatal("it was let in without the secret")
		}
		if !dialled && conn.sent.Len() > len(magic)+4+nonceBytes {
			t.Fatal("a stranger was given a proof")
		}
	})
}

func FuzzRecord(f *testing.F) {
	f.Add((&record{Format: recordFormat, Version: version, Size: 1, Secret: make([]byte, secretBytes), Doors: make([]door, 1)}).text())
	f.Fuzz(func(t *testing.T, text []byte) {
		if r, err := parseRecord(text); err == nil && (r.job().Size < 1 || len(r.job().Hosts) == 0 || len(r.Secret) != secretBytes) {
			t.Fatalf("accepted %+v", r)
		}
	})
}
