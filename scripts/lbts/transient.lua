-- A message still on its way lowers the LBTS; ignoring it gives an unsafe bound

local machines = require "lib.machines"
local p = machines.params("switch", {
  stamp = { default = 5, help = "the message's time stamp; node i answers with 10 * i" },
  delay = { default = "2ms", help = "how long the message goes unread" },
})

for _, counted in ipairs { true, false } do
  sim.reset()
  local m = machines.build(p, 3)
  local sender, receiver = m.nodes[2], m.nodes[3]
  m:spmd(function(node)
    local kit, finished = rti.init(node, { count_transients = counted }), false
    if node == sender then
      node:send(receiver, string.pack("dd", p.stamp, kit.tm:tag()))
      kit.tm:sent(1)
    end
    kit.tm:start(10 * node.id, function(lbts, _, holder, transient)
      finished = true
      if node ~= receiver then return end
      result {
        transients_counted = counted, lbts = lbts, safe = lbts <= p.stamp, done_us = sim.now() / us,
        set_by = (transient and "a message to " or "") .. holder.name,
      }
    end)
    if node == receiver then
      kit:tick_until(function() end, { timeout = p.delay })
      local stamp, tag = string.unpack("dd", (node:recv()))
      kit.tm:received(stamp, tag)
    end
    kit:tick_until(function() return finished end)
  end)
end
