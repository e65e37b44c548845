-- Push: the destinations take messages in turn, and every source sends its fragment as soon as it may. So they all meet at one link.
local receipts = require "lib.event_builder.receipts"

---@param run Building
---@return BuilderSchedule
return function(run)
  local send, queues = receipts.start(run, run.release), {}
  for source, node in ipairs(run.sources) do
    queues[source] = run.queue(node.name .. ".fragments")
    run:serve(node, "source", "low", function()
      while true do send(source, (queues[source]:recv())) end
    end)
  end
  return {
    offer = function(message)
      run:rotate(message)
      for _, queue in ipairs(queues) do queue:send(message) end
    end,
  }
end
