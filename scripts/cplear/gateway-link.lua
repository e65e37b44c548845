-- What one link to a gateway T805 carries (thesis 4.9.1)
local p = params {
  block = { default = "23041B", min = 1, help = "the size of a message; this is a Zebra block" },
  blocks = { default = 5, type = "integer", min = 1, help = "messages to send each way" },
}

for _, direction in ipairs { "to_t9000", "to_t805", "both" } do
  sim.reset()
  local m = machine.switch { nodes = 2 }
  local up, down = gateway.t805(m.nodes[2]):connect(m.nodes[1])
  local bytes = 0
  local function pour(channel, from, to)
    from:spawn(function() for _ = 1, p.blocks do channel:send(blob(p.block)) end end)
    to:spawn(function()
      for _ = 1, p.blocks do
        local message = channel:recv()
        bytes = bytes + #message
      end
    end)
  end
  if direction ~= "to_t805" then pour(down, m.nodes[2], m.nodes[1]) end
  if direction ~= "to_t9000" then pour(up, m.nodes[1], m.nodes[2]) end
  sim.run()
  result { direction = direction, kb_per_s = bytes / sim.now() / KB, blocks_per_s = bytes / p.block / sim.now() }
end
