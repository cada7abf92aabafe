package audit

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	bolt "go.etcd.io/bbolt"

	"github.com/scalesync/scalesync/internal/policy"
)

var errFaultyChange = errors.New("a change cannot be stored")

// Tx is one atomic change to the log and the working state. Its first error fails
// that change, and no other.
type Tx struct {
	tx      *bolt.Tx
	now     time.Time
	head    link
	seal    seal
	records []Record
	err     error
}

func (t *Tx) begin(tx *bolt.Tx) {
	t.tx, t.head, t.seal = tx, linkAt(tx, headKey), sealBefore(tx)
	// These only ever grow at their end, so their pages can be filled.
	for _, name := range [][]byte{recordsBucket, byTimeBucket, lateBucket} {
		tx.Bucket(name).FillPercent = 1
	}
	// A first revision writes these all at once, and its pages are held in memory.
	for _, name := range []Bucket{Declarations, Resources} {
		tx.Bucket([]byte(name)).FillPercent = 0.9
	}
}

// apply makes the changes. If it marks any as faulty it returns errFaultyChange,
// and must be rolled back.
func (t *Tx) apply(batch []*pending) (err error) {
	if t.err != nil {
		return t.err
	}
	for _, p := range batch {
		p.change(t)
		if t.err != nil {
			p.fault, t.err, err = t.err, nil, errFaultyChange
		}
	}
	t.put(metaBucket, headKey, t.head.bytes())
	return errors.Join(err, t.err, t.seal.store(t.tx))
}

func (t *Tx) put(bucket, key, value []byte) {
	if t.err == nil {
		t.seal.replace(t.tx, bucket, key, value)
		t.err = t.tx.Bucket(bucket).Put(key, value)
	}
}

func (t *Tx) delete(bucket, key []byte) {
	if t.err == nil {
		t.seal.replace(t.tx, bucket, key, nil)
		t.err = t.tx.Bucket(bucket).Delete(key)
	}
}

func (t *Tx) encode(value any) (body []byte) {
	t.err = errors.Join(t.err, policy.Recover(func() (err error) {
		body, err = json.Marshal(value)
		return err
	}))
	return body
}

// Append gives a record its time and place in the log, and returns that place.
func (t *Tx) Append(record Record) (seq uint64) {
	record.Seq, record.Time, record.Fields, record.Log = t.head.seq+1, t.now, policy.MaskAll(record.Fields), ""
	record.Since, record.Until = policy.ClampTime(record.Since).Truncate(time.Millisecond), policy.ClampTime(record.Until).Truncate(time.Millisecond)
	for _, field := range record.Fields {
		// A record that cannot be read back would stop every query for good.
		t.err = errors.Join(t.err, new(policy.Path).UnmarshalText([]byte(field.Path.String())))
	}
	body := t.encode(record)
	t.head = t.head.next(body)
	t.put(recordsBucket, seqKey(record.Seq), slices.Concat(t.head.hash[:], body))
	for _, entry := range record.indexEntries() {
		t.put(entry.bucket, entry.key, []byte{})
	}
	t.records = append(t.records, record)
	return record.Seq
}

// Head returns the place of the last record.
func (t *Tx) Head() uint64 { return t.head.seq }

// Get reads a value of the working state, and leaves value as it is if there is none.
func (t *Tx) Get(bucket Bucket, key string, value any) {
	if body := t.tx.Bucket([]byte(bucket)).Get([]byte(key)); body != nil {
		t.err = errors.Join(t.err, json.Unmarshal(body, value))
	}
}

// Put stores a value of the working state.
func (t *Tx) Put(bucket Bucket, key string, value any) {
	t.put([]byte(bucket), []byte(key), t.encode(value))
}

// Delete removes a value of the working state.
func (t *Tx) Delete(bucket Bucket, key string) { t.delete([]byte(bucket), []byte(key)) }

// Beat notes that a daemon is watching now. After a crash, the last beat is where
// the gap begins.
func (t *Tx) Beat() { t.put(metaBucket, aliveKey, []byte(t.now.Format(time.RFC3339Nano))) }
