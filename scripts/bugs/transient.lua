-- A planted bug: an LBTS that ignores transient messages, so a late event lands in its receiver's past
local p = params { fixed = { default = false, help = "count the messages that are on their way" } }

local m = machine.loggp { nodes = 3, latency = 10 * us, bandwidth = 100 * MB }
local starter, sender, receiver = m.nodes[1], m.nodes[2], m.nodes[3]

m:spmd(function(node)
  local kit, next_event, lbts = rti.init(node, { count_transients = p.fixed }), 10, nil
  local function done(bound) lbts = bound end
  local event = kit.fm:register("event", function(message)
    local stamp, tag = string.unpack("dd", message:read())
    next_event = math.min(next_event, stamp)
    kit.tm:received(stamp, tag)
  end)
  kit.tm:on_start(function() return next_event, done end)

  if node == sender then
    kit.fm:send(receiver, event, string.pack("dd", 5, kit.tm:tag()))
    kit.tm:sent(1)
  elseif node == starter then
    node:compute(5 * us)
    kit.tm:start(next_event, done)
  end

  kit:tick_until(function() return lbts end)
  assert(lbts <= 5, "the LBTS is " .. lbts .. ", but an event is stamped 5")
  if node == receiver then result { lbts = lbts } end
end)
