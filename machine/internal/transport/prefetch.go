package transport

import "weft/machine/internal/cache"

func (s *reliableSender) Prefetch()   { cache.Fetch(s) }
func (r *reliableReceiver) Prefetch() { cache.Fetch(r) }
func (s *tcpSender) Prefetch()        { cache.Fetch(s) }
func (r *tcpReceiver) Prefetch()      { cache.Fetch(r) }
