package audit

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	bolt "go.etcd.io/bbolt"

	"github.com/scalesync/scalesync/internal/policy"
)

// Verification is what Verify found.
type Verification struct {
	OK bool `json:"ok"`
	// Records and Head are what the file claims. They are proved only if OK is set.
	Records uint64 `json:"records"`
	Head    Head   `json:"head"`
	// Trimmed is the last record that retention removed.
	Trimmed uint64 `json:"trimmed,omitempty"`
	// Matched is the record that has the earlier head's hash.
	Matched uint64 `json:"matched,omitempty"`
	// Seq is the first bad record, where one can be named.
	Seq     uint64 `json:"seq,omitempty"`
	Problem string `json:"problem,omitempty"`
	// Note qualifies a result that is OK.
	Note string `json:"note,omitempty"`
}

// flaw is a finding about the log, as opposed to a failure to read it.
type flaw struct {
	seq     uint64
	problem string
}

func (f *flaw) Error() string { return f.problem }

func flawAt(seq uint64, format string, args ...any) error {
	return &flaw{seq, fmt.Sprintf(format, args...)}
}

// verifier walks the chain, a page to a transaction.
type verifier struct {
	Verification
	earlier [sha256.Size]byte
	// at is the last link that held, and vouched what the latest checkpoint names.
	at      link
	vouched Head
	done    bool
	// entries counts the index entries of the records so far, and each, if set, is given those records.
	entries int
	each    func(Record)
}

// Verify checks the pages, the working state, the chain and its indexes. If head is
// set, it is the hash from an earlier report, and the chain must pass through it. A
// broken chain is a result, and other damage an error.
func (s *Store) Verify(ctx context.Context, head string) (Verification, error) {
	v := verifier{vouched: link{}.head()}
	earlier, err := hex.DecodeString(head)
	if err != nil || head != "" && len(earlier) != sha256.Size {
		return Verification{}, fmt.Errorf("%q is not a head hash; give all 64 hexadecimal digits, as a report shows them", head)
	}
	copy(v.earlier[:], earlier)

	var lostMeta bool
	checking := policy.StartTask(ctx, "checking the file", 0)
	err = s.view(func(tx *bolt.Tx) (err error) {
		if lostMeta, err = checkPages(tx); err != nil {
			return err
		}
		return checkState(tx)
	})
	checking.End()
	if err == nil {
		err = s.walkChain(ctx, &v)
	}
	if err == nil {
		err = s.checkIndexes(ctx, v.entries)
	}
	s.noteDamage(err)
	if IsDamage(err) {
		err = withAdvice("verify", s.db.Path(), err)
	}
	if err == nil && lostMeta {
		err = flawAt(0, "one of the file's two headers is damaged, so the records that were saved last may be lost; the next run or sync records that as a gap, and repairs the header")
	}
	if err == nil {
		err = v.checkEarlierHead()
	}
	if found, ok := errors.AsType[*flaw](err); ok {
		v.Seq, v.Problem, err = found.seq, found.problem, nil
	}
	v.OK = err == nil && v.Problem == ""
	return v.Verification, err
}

// VerifiedRecords gives every record to each, oldest first and with no late facts joined. In
// the same pass it checks the chain and its indexes, so on an error nothing that it gave is
// proved. The store must not change meanwhile, and each must not use it.
func (s *Store) VerifiedRecords(ctx context.Context, each func(Record)) error {
	v := verifier{vouched: link{}.head(), each: each}
	err := s.walkChain(ctx, &v)
	if err == nil {
		err = s.view(v.countEntries)
	}
	if _, isFlaw := errors.AsType[*flaw](err); isFlaw {
		return fmt.Errorf("the audit log does not verify: %w; use a backup that passes scalesync audit verify", err)
	}
	return err
}

// walkChain takes a verifier through all the records.
func (s *Store) walkChain(ctx context.Context, v *verifier) error {
	whole, err := s.whole()
	if err != nil {
		return err
	}
	task := policy.StartTask(ctx, "verifying records", whole.span().len())
	defer task.End()
	for !v.done {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := s.view(v.page); err != nil {
			return err
		}
		task.Add(pageSize)
	}
	return nil
}

// page checks the next records. The transaction that sees the last one also checks
// the chain's ends, so that appends and trims in between do no harm.
func (v *verifier) page(tx *bolt.Tx) error {
	base, head := linkAt(tx, baseKey), linkAt(tx, headKey)
	v.Head, v.Trimmed, v.Records = head.head(), base.seq, head.seq-min(base.seq, head.seq)
	if base.seq > v.at.seq {
		v.reach(base)
	}
	cursor := tx.Bucket(recordsBucket).Cursor()
	if key, _ := cursor.First(); key != nil && bytes.Compare(key, seqKey(base.seq+1)) < 0 {
		return flawAt(seqOf(key), "record %d lies before the chain, which begins at record %d", seqOf(key), base.seq+1)
	}
	key, value := cursor.Seek(append(seqKey(v.at.seq), 0))
	for range pageSize {
		if key == nil {
			v.done = true
			return v.checkEnds(base, head)
		}
		record, next, err := v.at.check(key, value)
		if err != nil {
			return err
		}
		for _, entry := range record.indexEntries() {
			v.entries++
			if found, _ := tx.Bucket(entry.bucket).Cursor().Seek(entry.key); !bytes.Equal(found, entry.key) {
				return flawAt(next.seq, "record %d is missing from the %s index, which hides it from queries", next.seq, entry.bucket)
			}
		}
		if v.each != nil {
			v.each(record)
		}
		if record.Event == Checkpoint {
			v.vouched = Head{record.Of, record.Hash}
		}
		v.reach(next)
		key, value = cursor.Next()
	}
	return nil
}

func (v *verifier) reach(l link) {
	v.at = l
	if l.hash == v.earlier {
		v.Matched = l.seq
	}
}

func (v *verifier) checkEnds(base, head link) error {
	switch {
	case base.head() != v.vouched:
		return flawAt(v.vouched.Seq+1, "the log begins at record %d, and no checkpoint shows that retention trimmed it there; records from %d on may have been removed", base.seq+1, v.vouched.Seq+1)
	case head.seq > v.at.seq:
		return flawAt(v.at.seq+1, "record %d was removed; the log should go on to record %d", v.at.seq+1, head.seq)
	case head.seq < v.at.seq:
		return flawAt(head.seq+1, "record %d lies beyond the chain's head, which hides it from queries", head.seq+1)
	case head != v.at:
		return flawAt(head.seq, "record %d was altered, or else the chain's head was", head.seq)
	}
	return nil
}

func (v *verifier) checkEarlierHead() error {
	switch {
	case v.earlier == link{}.hash: // none was given, or it was an empty log's
	case v.Matched > v.Trimmed:
	case v.Matched > 0:
		v.Note = "the chain goes on from that head, but all the records that it covered were trimmed away"
	case v.Trimmed > 0:
		return flawAt(0, "that head is not in the log: either it was trimmed away with the records up to %d, or the log was truncated or rewritten. "+
			"Compare the record number beside it in its report, or verify a backup from before the trim", v.Trimmed)
	default:
		return flawAt(0, "that head is not in the log: the log was truncated or rewritten since, or the head is another log's")
	}
	return nil
}
