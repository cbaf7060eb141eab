// Package runtime provides the memory that the generated bindings and the host ask for.
//
// The host gets memory for what it hands over by calling cabi_realloc, which may call no import.
// Go's allocator cannot promise that: it runs the collector, which reads the clock. So the host
// writes to an inbox outside Go's heap, and whoever receives a value copies it and calls [Release].
package runtime

import (
	"runtime"
	"unsafe"
)

// inboxSlack leaves room for an ordinary batch, or for the rest of one that has a huge record.
const inboxSlack = 512 << 10

var inbox struct {
	start      unsafe.Pointer
	size, used uintptr
}

// What was allocated while Go started is the WASI adapter's, for good.
func init() {
	inbox.start = unsafe.Add(inbox.start, inbox.used)
	inbox.size -= inbox.used
	Release()
}

// Release lets the host overwrite all that it has handed over.
func Release() {
	inbox.used = 0
}

// sbrk grows the memory. Doing so behind the runtime's back would corrupt its heap.
//
//go:linkname sbrk runtime.sbrk
func sbrk(size uintptr) unsafe.Pointer

// realloc is first called before Go's runtime has started, so it may use next to none of it.
//
//lint:ignore U1000 The host calls it.
//go:wasmexport cabi_realloc
func realloc(old unsafe.Pointer, oldSize, align, size uintptr) unsafe.Pointer {
	// Even an empty block must start inside the inbox, or it could point into Go's heap.
	if needed := inbox.used + align + size; needed >= inbox.size {
		// The old inbox is abandoned. Doubling bounds the waste.
		inbox.size = max(needed+inboxSlack, 2*inbox.size)
		inbox.start, inbox.used = sbrk(inbox.size), 0
		if inbox.start == nil {
			panic("out of memory")
		}
	}
	padding := -(uintptr(inbox.start) + inbox.used) & (align - 1)
	block := unsafe.Add(inbox.start, inbox.used+padding)
	inbox.used += padding + size
	copy(unsafe.Slice((*byte)(block), size), unsafe.Slice((*byte)(old), oldSize))
	return block
}

// Allocate returns memory for the bindings to lay out a value in. It lasts until pinner lets go.
func Allocate(pinner *runtime.Pinner, size, _ uintptr) unsafe.Pointer {
	// No WIT type is more aligned than a uint64.
	block := &make([]uint64, size/8+1)[0]
	pinner.Pin(block)
	return unsafe.Pointer(block)
}

// Unpin does nothing: the bindings call it before an export has copied its arguments.
func Unpin() {}
