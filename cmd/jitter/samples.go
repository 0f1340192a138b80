package main

import (
	"errors"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/takt/takt/cmd/jitter/internal/files"
	"github.com/takt/takt/jitter"
	"github.com/takt/takt/ticker"
)

// samplesHeader is the first line of the CSV file of --samples. Every field is a number, so no field needs quotes, and a
// spreadsheet cannot mistake one for a formula.
const samplesHeader = "cpu,start_ns,latency_ns,missed,rested,unserved"

const (
	// rowsPerWrite keeps a write under 4096 bytes, which a pipe writes atomically. A row has at most 83 bytes.
	rowsPerWrite = 49
	// A run buffers its samples in streams, which [jitter.Run.ReadSamples] reads. They are read every samplesEvery or every
	// samplesEveryCycles cycles, whichever is sooner. samplesEveryCycles is an eighth of a stream's capacity.
	samplesEvery, samplesEveryCycles = 100 * time.Millisecond, 4096
	// samplesTimeout is how long the report waits for the last rows to be written once the run has ended.
	samplesTimeout = 3 * time.Second
)

// A sampleWriter copies a run's samples to a CSV file. It writes from its own goroutine, so a slow file blocks nothing else.
type sampleWriter struct {
	run              *jitter.Run
	threads          []jitter.Thread // the thread of each stream
	isWatch          bool            // true for jitter watch, which has one stream and an extra column for the TID
	done             chan error      // receives the writing goroutine's error, or nil, when it ends
	samplesRead      atomic.Int64    // the number of samples read from the run
	samplesWritten   atomic.Int64    // the number of samples written to the file
	checkpointCycles jitter.Count    // the total cycles of all threads at the last checkpoint

	batch []jitter.Sample // reused buffer for the samples of one read
	rows  []byte          // reused buffer for the CSV text of one write
}

// writeSamples starts a goroutine that writes the samples of run to file, and returns its sampleWriter. rate is the run's cycle
// rate, and a write error is reported on notices. If file is nil, writeSamples does nothing and returns nil.
func writeSamples(run *jitter.Run, rate ticker.Rate, file *files.File, notices noticeQueue) *sampleWriter {
	if file == nil {
		return nil
	}
	first := run.Progress()
	w := &sampleWriter{run: run, threads: first.Threads, isWatch: first.Sampling.Watched, done: make(chan error, 1)}
	interval := samplesEvery
	if w.isWatch {
		w.threads = w.threads[:1]
	} else {
		interval = min(interval, rate.Offset(samplesEveryCycles))
	}
	go func() {
		log, err := file.Log()
		if err == nil {
			err = errors.Join(w.copyAll(log, interval), log.Close())
		}
		if err != nil {
			notices.trySend(fmt.Sprintf("--samples: %v; the run goes on without that file", err))
		}
		w.done <- err
	}()
	return w
}

// copyAll writes the header to log, and then the new samples once per interval, until the run has ended or a write fails.
func (w *sampleWriter) copyAll(log *files.Log, interval time.Duration) error {
	header := samplesHeader
	if w.isWatch {
		header += ",tid"
	}
	if err := log.Append([]byte(header + "\n")); err != nil {
		return err
	}
	every := time.NewTicker(interval)
	defer every.Stop()
	for ended := false; !ended; {
		select {
		case <-w.run.Done():
			ended = true
		case <-every.C:
		}
		for i, t := range w.threads {
			// Read the whole batch before writing it, so that a blocked write never keeps finish from reading the streams.
			w.batch = w.batch[:0]
			w.run.ReadSamples(i, w.addToBatch)
			if err := w.writeBatch(log, t.CPU); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *sampleWriter) addToBatch(s jitter.Sample) {
	w.samplesRead.Add(1)
	w.batch = append(w.batch, s)
}

func (w *sampleWriter) writeBatch(log *files.Log, cpu jitter.Count) error {
	for rest := w.batch; len(rest) > 0; {
		count := min(len(rest), rowsPerWrite)
		w.rows = w.rows[:0]
		for _, s := range rest[:count] {
			w.rows = appendSample(w.rows, cpu, s)
		}
		if err := log.Append(w.rows); err != nil {
			return err
		}
		w.samplesWritten.Add(int64(count))
		rest = rest[count:]
	}
	return nil
}

// appendSample appends the CSV row of s to row. cpu is the CPU that the thread is pinned to, or Unknown. A sample of a watched
// thread has its own CPU, which is used instead.
func appendSample(row []byte, cpu jitter.Count, s jitter.Sample) []byte {
	watched := s.TID != 0
	if watched {
		cpu = jitter.Count(s.CPU)
	}
	if cpu.Known() {
		row = strconv.AppendInt(row, int64(cpu), 10)
	}
	for _, number := range [...]int64{int64(s.Start), int64(s.Late), s.Missed} {
		row = append(row, ',')
		row = strconv.AppendInt(row, number, 10)
	}
	for _, set := range [...]bool{s.Rested, s.Unserved} {
		if set {
			row = append(row, ",1"...)
		} else {
			row = append(row, ",0"...)
		}
	}
	if watched {
		row = strconv.AppendInt(append(row, ','), int64(s.TID), 10)
	}
	return append(row, '\n')
}

// noteBacklog adds a note to r, a checkpoint, if the CSV file is more than one checkpoint behind. It returns r.
func (w *sampleWriter) noteBacklog(r *jitter.Result) *jitter.Result {
	if w == nil {
		return r
	}
	var cycles jitter.Count
	for _, t := range r.Threads {
		cycles += t.Cycles
	}
	written := jitter.Count(w.samplesWritten.Load())
	if written < w.checkpointCycles {
		r.Notes = append(r.Notes, fmt.Sprintf("--samples has not written %v of the %v samples so far.", cycles-written, cycles))
	}
	w.checkpointCycles = cycles
	return r
}

// finish waits up to samplesTimeout for the last rows of a run that has ended. If samples were lost or writing failed, it adds a
// note to r and returns an error.
func (w *sampleWriter) finish(r *jitter.Result) (err error) {
	if w == nil {
		return nil
	}
	select {
	case err = <-w.done:
	case <-time.After(samplesTimeout):
		err = fmt.Errorf("the file was still not written %v after the run", samplesTimeout)
	}
	var total int64
	for i := range w.threads {
		loss := w.run.ReadSamples(i, func(jitter.Sample) { w.samplesRead.Add(1) })
		total += loss.Samples
	}
	total += w.samplesRead.Load()
	lost := total - w.samplesWritten.Load()
	if err == nil && lost == 0 {
		return nil
	}
	if err == nil {
		err = errors.New("they came faster than they could be written")
	}
	err = fmt.Errorf("--samples lost %v of %v samples: %w", jitter.Count(lost), jitter.Count(total), err)
	r.Notes = append(r.Notes, err.Error()+".")
	return err
}
