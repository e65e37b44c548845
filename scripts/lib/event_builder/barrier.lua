-- A barrier of real messages: word goes up a tree of the nodes, and the root's answer comes down it.

---Returns the function by which one of the nodes waits for all. Nothing else may use their control ports.
---@param run Building
---@param nodes node[]
---@param place integer
---@return fun()
return function(run, nodes, place)
  local send, recv, size, fanout = run.ports.control.send, run.ports.control.recv, run.control_size, run.fanout
  local node, parent = nodes[place], nodes[math.floor((place - 2) / fanout) + 1]
  local first, last = (place - 1) * fanout + 2, math.min(place * fanout + 1, #nodes)
  return function()
    for _ = first, last do recv(node) end
    if parent then
      send(node, parent, size)
      recv(node)
    end
    for child = first, last do send(node, nodes[child], size) end
  end
end
