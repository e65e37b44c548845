package calls

import "weft/lib/mb"

// bufferAlignment is what malloc gives, so that a buffer can hold any struct.
const bufferAlignment = 16

// pool gives each loan of an mb.Pool a place in the host's memory.
type pool struct {
	*mb.Pool
	stride uint64
	unused uint64   // the first place that was never lent
	freed  []uint64 // places to lend again
	lent   map[uint64]*mb.Buffer
}

func mbCalls() map[string]operation {
	return map[string]operation{"MB_MakePool": makePool, "MB_GetBuffer": getBuffer, "MB_FreeBuffer": freeBuffer}
}

func makePool(c *call) error {
	count, size := c.int(), c.int()
	loans, err := mb.NewPool(count, size)
	if err != nil {
		return err
	}
	stride := aligned(size)
	memory := c.host.Alloc(count * stride)
	if memory == 0 {
		return fail(noMemory, "there is no memory for %d buffers of %d bytes", count, size)
	}
	c.value = c.handles.add(&pool{Pool: loans, stride: uint64(stride), unused: memory, lent: map[uint64]*mb.Buffer{}})
	return nil
}

func aligned(size int) int { return (size + bufferAlignment - 1) / bufferAlignment * bufferAlignment }

func getBuffer(c *call) error {
	p := handle[*pool](c, "the pool")
	buffer := p.Get()
	if buffer == nil {
		return fail(full, "every buffer of the pool is in use")
	}
	if last := len(p.freed) - 1; last >= 0 {
		c.value, p.freed = p.freed[last], p.freed[:last]
	} else {
		c.value, p.unused = p.unused, p.unused+p.stride
	}
	p.lent[c.value] = buffer
	return nil
}

func freeBuffer(c *call) error {
	p, address := handle[*pool](c, "the pool"), c.pointer("the buffer")
	buffer := p.lent[address]
	if buffer == nil {
		return fail(invalid, "the buffer is not on loan from this pool: it is another's, or was freed before")
	}
	delete(p.lent, address)
	p.freed = append(p.freed, address)
	return p.Free(buffer)
}
