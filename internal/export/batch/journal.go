package batch

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

// Journal is a checkpoint in a file of JSON lines: the header, each change in the state of a batch, and
// {"state":"finished"}. It is only appended to, so a crash can tear no more than its last line.
type Journal struct {
	// Header is nil until a run has begun.
	Header   *Header
	Progress Progress

	file *os.File
	lock *flock.Flock
	size int64 // of the whole lines
}

const finished = "finished"

// OpenJournal opens or creates a checkpoint, for this process alone. Call [Journal.Load] or [Journal.Clear] next.
func OpenJournal(path string) (*Journal, error) {
	// The lock has a file of its own, since on Windows it would keep our own writes out.
	j := &Journal{lock: flock.New(path + ".lock")}
	locked, err := j.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock the checkpoint: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("another export is using the checkpoint %s; wait for it, or stop it", path)
	}
	if j.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot open the checkpoint: %w", err), j.lock.Close())
	}
	return j, nil
}

// Close lets another run have the checkpoint.
func (j *Journal) Close() error { return errors.Join(j.file.Close(), j.lock.Close()) }

// lines yields the whole lines.
func (j *Journal) lines() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for r := bufio.NewReader(io.NewSectionReader(j.file, 0, math.MaxInt64)); ; {
			if line, err := r.ReadBytes('\n'); errors.Is(err, io.EOF) || !yield(line, err) {
				return
			}
		}
	}
}

// Load reads what earlier processes recorded.
func (j *Journal) Load() error {
	number := 0
	for line, err := range j.lines() {
		if err != nil {
			return fmt.Errorf("cannot read the checkpoint: %w", err)
		}
		number++
		if !j.accept(line) {
			return fmt.Errorf("%w: line %d of the checkpoint %s is damaged", ErrNoResume, number, j.file.Name())
		}
		j.size += int64(len(line))
		if j.Header.Version != formatVersion {
			break // Plan.Matches says so
		}
	}
	return nil
}

func (j *Journal) accept(line []byte) bool {
	if j.Header == nil {
		j.Header = new(Header)
		err := json.Unmarshal(line, j.Header)
		return j.Header.Version > formatVersion || err == nil && j.Header.Version == formatVersion && (j.Header.First == nil) == (j.Header.Last == nil)
	}
	var r Record
	switch err := json.Unmarshal(line, &r); {
	case err != nil || j.Progress.Finished:
		return false
	case r.State == finished:
		j.Progress.Finished = true
	case r.Number != j.Progress.Next() || r.State != Started && r.State != Done || j.Header.First == nil:
		return false
	default:
		j.Progress.Add(r)
	}
	return true
}

// Clear forgets the run.
func (j *Journal) Clear() error {
	j.Header = nil
	j.Progress = Progress{}
	j.size = 0
	return errors.Join(j.file.Truncate(0), j.file.Sync())
}

func (j *Journal) append(entry any, durable bool) error {
	line, err := json.Marshal(entry)
	if err == nil {
		_, err = j.file.WriteAt(append(line, '\n'), j.size)
	}
	if err == nil && durable {
		err = j.file.Sync()
	}
	if err != nil {
		return fmt.Errorf("cannot write the checkpoint: %w", err)
	}
	j.size += int64(len(line)) + 1
	return nil
}

// Begin starts the plan's run, or checks that the plan can carry on with the one recorded.
func (j *Journal) Begin(ctx context.Context, p *Plan) (err error) {
	if j.Header != nil {
		if err := p.Resumes(j.Header, j.Progress); err != nil {
			return err
		}
		return j.file.Truncate(j.size)
	}
	if j.Header, err = p.Start(ctx); err != nil {
		return err
	}
	if err := j.file.Truncate(0); err != nil {
		return err
	}
	if err := j.append(j.Header, true); err != nil {
		return err
	}
	SyncFolder(j.file.Name())
	return nil
}

// SyncFolder makes the name of a new file outlast a power cut, where the system has a way to.
func SyncFolder(path string) {
	if folder, err := os.Open(filepath.Dir(path)); err == nil {
		_ = folder.Sync() // Windows and some network file systems refuse
		_ = folder.Close()
	}
}

// Run applies the batches that are not done. apply must have made a batch durable when it returns.
func (j *Journal) Run(ctx context.Context, p *Plan, apply func(*Batch) error) error {
	if j.Progress.Finished {
		return nil
	}
	err := p.Walk(ctx, j.Header, j.Progress, func(b *Batch) error {
		if err := j.append(b.Record, true); err != nil {
			return err
		}
		if err := apply(b); err != nil {
			return err
		}
		// The next line's sync covers this one. Until then, a power cut only replays the batch.
		b.State = Done
		j.Progress.Add(b.Record)
		return j.append(b.Record, false)
	})
	if err != nil {
		return err
	}
	j.Progress.Finished = true
	return j.append(map[string]string{"state": finished}, true)
}

// Verify reports the batches whose rows have changed since they were done.
func (j *Journal) Verify(ctx context.Context, p *Plan, report func(Drift)) error {
	if j.Header == nil {
		return fmt.Errorf("the checkpoint %s holds no export; run the export first", j.file.Name())
	}
	return p.Verify(ctx, j.Header, j.Progress, func(yield func(Record, error) bool) {
		for line, err := range j.lines() {
			var r Record
			// Load has checked the lines, and the header is the one that is no record.
			if err != nil || json.Unmarshal(line, &r) == nil && r.State == Done {
				if !yield(r, err) {
					return
				}
			}
		}
	}, report)
}
