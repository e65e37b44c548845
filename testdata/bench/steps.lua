-- Federates in lock-step, for --live. At each step, each sends its events to all the others and advances by its lookahead.
local p = params { federates = 2, steps = 10000, events = 1 }
local took = machine.job { nodes = p.federates }:spmd(function(node)
  local topic, others = "from" .. node.id, {}
  for id = 1, p.federates do
    if id ~= node.id then others[#others + 1] = "from" .. id end
  end
  local fed = rti.federate(node, { lookahead = 1, publish = { topic }, subscribe = others })
  local began, received = 0, 0
  for time = 1, p.steps + 1 do
    if time == 2 then began = sim.now() end
    for _ = 1, p.events do fed:send(topic, time, "12345678") end
    local _, events = fed:advance(time)
    received = received + #events
  end
  local ended = sim.now()
  fed:resign()
  assert(received == (p.steps + 1) * p.events * #others, "an event is missing")
  return ended - began
end)
result { steps_per_s = p.steps / took[1] }
