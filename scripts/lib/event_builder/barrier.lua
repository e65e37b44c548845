-- A barrier of real messages: word goes up a tree of the nodes, and the root's answer comes down it.

---Returns the function by which the node at a place in the list waits for all. Nothing else may use their control ports.
---@param run Building
---@param nodes node[]
---@return fun(node: node, place: integer)
return function(run, nodes)
  local send, recv, size = run.ports.control.send, run.ports.control.recv, run.control_size
  local parents, first_child, last_child = {}, {}, {}
  for place = 2, #nodes do
    local above = math.floor((place - 2) / run.fanout) + 1
    parents[place], first_child[above], last_child[above] = nodes[above], first_child[above] or place, place
  end
  return function(node, place)
    local parent, first = parents[place], first_child[place]
    if first then
      for _ = first, last_child[place] do recv(node) end
    end
    if parent then
      send(node, parent, size)
      recv(node)
    end
    if first then
      for child = first, last_child[place] do send(node, nodes[child], size) end
    end
  end
end
