-- Sending that is paced by receipts: a destination answers each fragment, and only then does its source free the room.
local receipts = {}

---Starts the destinations, and each source's reader of receipts.
---@param run Building
---@param release fun(source: integer, message: BuilderMessage)
---@return fun(source: integer, message: BuilderMessage) send blocks while in_flight of the source's fragments have no receipt
function receipts.start(run, release)
  local control, unanswered = run.ports.control, {}
  run:start_filters()
  for d, node in ipairs(run.destinations) do
    run:start_reader(d, function(source, message) control.send(node, run.sources[source], run.control_size, message) end)
  end
  for source, node in ipairs(run.sources) do
    unanswered[source] = sim.chan { name = node.name .. ".in_flight", capacity = run.in_flight }
    run:serve(node, "receipts", "high", function()
      while true do
        release(source, (control.recv(node)))
        unanswered[source]:recv()
      end
    end)
  end
  return function(source, message)
    unanswered[source]:send(true)
    run.send(source, message)
  end
end

return receipts
