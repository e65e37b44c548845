package mesh

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

// version is that of the handshake, the frames and the job's record. Processes must agree on it exactly.
const version = 1

// An opening is the magic word, the version in four bytes, and a nonce. Its first two parts never change.
const (
	magic      = "weft"
	nonceBytes = 32
)

var errStranger = errors.New("what answers there is no process of this job")

// A versionError holds the version that the other side has.
type versionError uint32

func (v versionError) Error() string {
	return fmt.Sprintf("the job speaks version %d of weft's protocol and this program version %d; "+
		"build all of a job's programs with one release of weft", uint32(v), version)
}

// handshake proves to the other side that this one knows the secret, and demands the same, without sending it.
// Each proof covers both nonces and its maker's role, so none can be replayed or reflected.
func handshake(conn io.ReadWriter, secret []byte, dialled bool) error {
	mine := binary.LittleEndian.AppendUint32([]byte(magic), version)
	mine = append(mine, randomBytes(nonceBytes)...)
	if _, err := conn.Write(mine); err != nil {
		return err
	}
	theirs, err := readOpening(conn)
	if err != nil {
		return err
	}
	if dialled {
		if _, err := conn.Write(proof(secret, "dialler", mine, theirs)); err != nil {
			return err
		}
		return readProof(conn, proof(secret, "listener", mine, theirs))
	}
	if err := readProof(conn, proof(secret, "dialler", theirs, mine)); err != nil {
		return err
	}
	_, err = conn.Write(proof(secret, "listener", theirs, mine))
	return err
}

func readOpening(r io.Reader) ([]byte, error) {
	opening := make([]byte, len(magic)+4+nonceBytes)
	fixed, nonce := opening[:len(magic)+4], opening[len(magic)+4:]
	if _, err := io.ReadFull(r, fixed); err != nil {
		return nil, err
	}
	if string(fixed[:len(magic)]) != magic {
		return nil, errStranger
	}
	if theirs := binary.LittleEndian.Uint32(fixed[len(magic):]); theirs != version {
		return nil, versionError(theirs)
	}
	_, err := io.ReadFull(r, nonce)
	return opening, err
}

func proof(secret []byte, role string, diallers, listeners []byte) []byte {
	mac := hmac.New(sha256.New, secret)
	mac.Write(slices.Concat([]byte(role), diallers, listeners))
	return mac.Sum(nil)
}

func readProof(r io.Reader, want []byte) error {
	got := make([]byte, len(want))
	if _, err := io.ReadFull(r, got); err != nil {
		if errors.Is(err, io.EOF) { // a listener hangs up on a wrong proof
			return errStranger
		}
		return err
	}
	if !hmac.Equal(got, want) {
		return errStranger
	}
	return nil
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	_, _ = rand.Read(b) // it never fails
	return b
}
