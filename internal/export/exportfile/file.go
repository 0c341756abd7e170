// Package exportfile writes the rows of a connection as NDJSON or CSV, to a stream or resumably to a file.
package exportfile

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"

	"github.com/riffle-graphql/riffle/internal/export/batch"
)

// checkpointSuffix follows the name of a file in that of its checkpoint.
const checkpointSuffix = ".checkpoint"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Stream writes every row to w, and keeps no checkpoint.
func Stream(ctx context.Context, p *batch.Plan, format Format, w io.Writer, observer batch.Observer) error {
	h, err := p.Start(ctx)
	if err != nil {
		return err
	}
	observer.Begin(h, batch.Progress{})
	text := format.heading(p)
	if _, err := w.Write(text); err != nil {
		return err
	}
	return p.Walk(ctx, h, batch.Progress{}, func(b *batch.Batch) (err error) {
		if text, err = format.appendRows(text[:0], p, b.Rows); err == nil {
			_, err = w.Write(text)
			observer.Advance(b.Count)
		}
		return err
	})
}

// File is an export to a file.
type File struct {
	Plan   *batch.Plan
	Path   string
	Format Format
}

// Write starts the export or carries on with it. With restart it drops what is there.
func (f File) Write(ctx context.Context, restart bool, observer batch.Observer) (err error) {
	f.Plan.Criteria["format"] = string(f.Format)
	info, err := os.Stat(f.Path)
	if err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a plain file; name one, or leave out --out to write to standard output", f.Path)
	}
	occupied := fmt.Errorf("%w: %s is there already, and has no checkpoint", batch.ErrNoResume, f.Path)
	filled := err == nil && info.Size() > 0 && !restart
	if _, err := os.Stat(f.Path + checkpointSuffix); filled && errors.Is(err, fs.ErrNotExist) {
		return occupied
	}
	j, err := batch.OpenJournal(f.Path + checkpointSuffix)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, j.Close()) }()
	if restart {
		err = j.Clear()
	} else if err = j.Load(); err == nil && filled && j.Header == nil {
		err = occupied
	}
	if err == nil {
		err = j.Begin(ctx, f.Plan)
	}
	if err == nil {
		err = f.checkBytes(j.Progress)
	}
	if err != nil {
		return err
	}
	observer.Begin(j.Header, j.Progress)
	if j.Progress.Finished {
		return nil
	}
	return f.fill(ctx, j, observer)
}

// written returns the length and the checksum of what a checkpoint vouches for.
func (f File) written(at batch.Progress) (size int64, sum uint32) {
	switch heading := f.Format.heading(f.Plan); {
	case at.Done != nil:
		return at.Done.Size, at.Done.Sum
	case at.Finished:
		return int64(len(heading)), crc32.Checksum(heading, castagnoli)
	}
	return 0, 0
}

// checkBytes fails if the file is not as the checkpoint left it.
func (f File) checkBytes(at batch.Progress) error {
	size, want := f.written(at)
	if size == 0 && !at.Finished {
		return nil
	}
	file, err := os.Open(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %s is gone, and its checkpoint is still there", batch.ErrNoResume, f.Path)
	} else if err != nil {
		return err
	}
	defer file.Close()
	limit, sum := size, crc32.New(castagnoli)
	if at.Finished {
		limit++ // to notice what was added since
	}
	n, err := io.Copy(sum, io.LimitReader(file, limit))
	if err == nil && (n != size || sum.Sum32() != want) {
		return fmt.Errorf("%w: %s has been changed since it was written", batch.ErrNoResume, f.Path)
	}
	return err
}

// fill cuts off what the checkpoint does not vouch for, and writes the rest. A batch is on the disk before
// the checkpoint says so.
func (f File) fill(ctx context.Context, j *batch.Journal, observer batch.Observer) (err error) {
	file, err := os.OpenFile(f.Path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	batch.SyncFolder(f.Path)
	size, sum := f.written(j.Progress)
	write := func(text []byte) error {
		if _, err := file.WriteAt(text, size); err != nil {
			return err
		}
		size, sum = size+int64(len(text)), crc32.Update(sum, castagnoli, text)
		return file.Sync()
	}
	if err = file.Truncate(size); err == nil && size == 0 {
		err = write(f.Format.heading(f.Plan))
	}
	if err != nil {
		return err
	}
	var text []byte
	return j.Run(ctx, f.Plan, func(b *batch.Batch) (err error) {
		if text, err = f.Format.appendRows(text[:0], f.Plan, b.Rows); err != nil {
			return err
		}
		if err := write(text); err != nil {
			return err
		}
		b.Size, b.Sum = size, sum
		observer.Advance(b.Count)
		return nil
	})
}

// Verify reports the batches that have drifted, and fails if the file itself has changed.
func (f File) Verify(ctx context.Context, report func(batch.Drift)) (batch.Progress, error) {
	f.Plan.Criteria["format"] = string(f.Format)
	if _, err := os.Stat(f.Path + checkpointSuffix); err != nil {
		return batch.Progress{}, fmt.Errorf("there is no checkpoint to verify; run the export first: %w", err)
	}
	j, err := batch.OpenJournal(f.Path + checkpointSuffix)
	if err != nil {
		return batch.Progress{}, err
	}
	defer j.Close()
	if err = j.Load(); err == nil {
		err = j.Verify(ctx, f.Plan, report)
	}
	if err == nil {
		err = f.checkBytes(j.Progress)
	}
	return j.Progress, err
}
