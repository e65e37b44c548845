-- A data flow manager (thesis 5.2.3): it gives each message to a destination that has a place, and hears when the place is free again.
local manager = {}

---Starts the destinations' filters and the manager.
---@param run Building
---@param audience fun(message: BuilderMessage): node[] whom to tell of a message's destination, by the port for orders
---@return BuilderSchedule
function manager.start(run, audience)
  local node, ports, count, unassigned = run.manager, run.ports, #run.destinations, run.queue("unassigned events")
  run:start_filters(function(d) ports.credits.send(run.destinations[d], node, run.control_size, d) end)

  -- A credit is a place in a destination. One queue of them favours whoever is free; one each makes a rotation.
  local credits, shared = {}, run.assign == "free" and run.queue("free places")
  for d = 1, count do credits[d] = shared or run.queue(run.destinations[d].name .. ".places") end
  for i = 0, count * run.places - 1 do credits[i % count + 1]:send(i % count + 1) end
  run:serve(node, "credits", "high", function()
    while true do
      local d = ports.credits.recv(node)
      credits[d]:send(d)
      run.meter:managed(1)
    end
  end)
  run:serve(node, "manager", "low", function()
    for turn = 0, math.huge do
      local message = unassigned:recv()
      message.destination = credits[turn % count + 1]:recv()
      node:compute(run.decision)
      local told = audience(message)
      for _, other in ipairs(told) do ports.orders.send(node, other, run.control_size, message) end
      run.meter:managed(#told)
    end
  end)
  return { offer = function(message) unassigned:send(message) end }
end

return manager
