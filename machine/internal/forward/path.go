package forward

// Shortest appends the links that a flow crosses while none is down, in one call rather than one of Hops for each switch.
// It appends nothing unless the routes are Fixed and known to have the fewest links, so that the way Back has as many.
func (r *Router) Shortest(links []int32, from int, way Way, flow uint64) []int32 {
	source, to := r.endpointAt(from, way.Port), &r.endpoints[way.To]
	n := to.net
	if n == nil || source.net != n || n.grid != nil || r.graph.GroupSize > 0 || r.fromFile || !n.byDestination && !n.hashed {
		return links
	}
	links = append(links, int32(source.link))
	for v := source.at; v != to.at; {
		var out *output
		if n.byDestination {
			out = n.choose(v, to)
		} else {
			outputs := n.towards(v, to.at).outputs
			out = &outputs[r.hash(flow, v)%uint32(len(outputs))]
		}
		links, v = append(links, out.link), n.vertices[out.peer]
	}
	return append(links, int32(to.link))
}
