-- What the FLink experiments share.
local M = {}

--- The prototype's two modes and the proposed redesigns, as options of machine.flink.
M.designs = {
  ring = {},
  master_slave = { mode = "master_slave" },
  big_fifo = { fifo = 128 * KiB },
  token = { token = true },
  fast_link = { link_rate = 170 * MB },
  redesign = { link_rate = 170 * MB, fifo = 128 * KiB },
  redesign_token = { link_rate = 170 * MB, token = true },
}
M.design_names = { "ring", "master_slave", "big_fifo", "token", "fast_link", "redesign", "redesign_token" }

--- Starts a fresh world with a ring of the named design.
---@param design string a key of M.designs
---@param nodes integer
---@return machine
function M.build(design, nodes)
  sim.reset()
  local options = { nodes = nodes }
  for name, value in pairs(M.designs[design]) do options[name] = value end
  return machine.flink(options)
end

--- Sends one message for each pair of node ids that `talks` accepts, all at once, through the driver.
---@param m machine
---@param bytes integer the size of each message
---@param talks fun(from: integer, to: integer): boolean
---@return number rate bytes a second, of all the messages together
function M.exchange(m, bytes, talks)
  local start, total = sim.now(), 0
  for _, from in ipairs(m.nodes) do
    for _, to in ipairs(m.nodes) do
      if from ~= to and talks(from.id, to.id) then
        from:spawn(function() from:send(to, blob(bytes)) end)
        to:spawn(function() to:recv() end)
        total = total + bytes
      end
    end
  end
  sim.run()
  return total / (sim.now() - start)
end

--- Sends data from node 1's card to every other card, by GWR or by one LWR each, in packets as long
--- as the rules allow. Every receiver answers each packet with TOK.
---@param m machine
---@param bytes integer a multiple of 4
---@param type "GWR"|"LWR"
---@return number seconds
function M.distribute(m, bytes, type)
  local start = sim.now()
  m:spmd(function(node)
    local card, left = node.card, bytes
    while left > 0 and node.id > 1 do
      left = left - #card:recv().data
      card:send { type = "TOK", to = 1 }
    end
    while left > 0 do
      local data = blob(math.min(left, card.max_packet))
      if type == "GWR" then
        card:send { type = "GWR", data = data }
      else
        for i = 2, #m.nodes do card:send { to = m.nodes[i].card.address, data = data } end
      end
      for _ = 2, #m.nodes do card:recv() end
      left = left - #data
    end
  end)
  return sim.now() - start
end

return M
