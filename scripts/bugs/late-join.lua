-- A planted bug: a publisher waits a while for its subscribers, where it needs a barrier
local p = params { fixed = { default = false, help = "meet at a barrier before sending" } }

machine.switch { nodes = 3 }:spmd(function(node)
  local kit, heard = rti.init(node), false
  if node.id == 1 then kit.mcast:create("news") end
  kit.mcast:barrier()
  local group = kit.mcast:find("news")
  if node.id > 1 then group:subscribe(function() heard = true end) end
  if p.fixed then kit.mcast:barrier() end

  if node.id == 1 then
    kit:tick_until(function() end, { timeout = 150 * us })
    result { copies = group:send("hello") }
  else
    kit:tick_until(function() return heard end)
  end
end)
