package send

import (
	"bytes"
	"testing"
)

func TestBuffersAreReusedUpToMaxBytes(t *testing.T) {
	p := bufferPool{maxBytes: 1500}
	surplus, kept := p.copyOf(make([]byte, 1000)), p.copyOf(make([]byte, 1000))
	p.release(surplus)
	p.release(kept)
	data := bytes.Repeat([]byte{7}, 999)
	first, second := p.copyOf(data), p.copyOf(data)
	if &first[0] != &kept[0] || !bytes.Equal(first, data) {
		t.Error("the spare buffer was not used, or is no copy")
	}
	if &second[0] == &surplus[0] || p.idle != 0 || p.used != cap(first)+cap(second) {
		t.Errorf("more was kept than maxBytes; %d bytes are idle and %d used", p.idle, p.used)
	}
}

func TestAFlowAboveMaxBytesStillReusesBuffers(t *testing.T) {
	p := bufferPool{maxBytes: 100_000}
	data := make([]byte, 1000)
	for range 150 {
		p.copyOf(data)
	}
	n := testing.AllocsPerRun(100, func() { p.release(p.copyOf(data)) })
	if n != 0 {
		t.Errorf("%v allocations", n)
	}
}
