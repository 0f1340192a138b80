package isolate

// releaseIfDrained frees the shared memory if the job has ended and its last value has been received.
func (p *Process[In, Out]) releaseIfDrained() {
	if p.finished.Load() && p.shared.out.empty() {
		p.release()
	}
}

// release frees the shared memory of a job that has ended.
// First each of the parent's rings and slots detaches from the memory, under its own lock, so that no later call can touch the memory.
func (p *Process[In, Out]) release() {
	p.releaseMutex.Lock()
	defer p.releaseMutex.Unlock()
	if p.memory == nil {
		return
	}
	p.shared.in.detach()
	p.shared.out.detach()
	p.shared.calls.detach()
	p.shared.inSlot.detachWriter()
	p.shared.outSlot.detachReader()
	dropped := new(counter)
	dropped.Store(p.shared.dropped.Load())
	p.shared.dropped = dropped
	p.memory.free()
	p.memory = nil
}
