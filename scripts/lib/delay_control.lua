-- A congestion control that steers by delay, loosely after Google's Swift. It needs no marks.
-- Use it as: congestion = require("lib.delay_control") { target = 20 * us }

---Returns the functions for a machine's `congestion`. The target is the queueing delay to aim for.
---@param options? {target?: number, initial_packets?: number}
---@return table
return function(options)
  local target, initial = options and options.target or 20 * us, options and options.initial_packets or 10
  local least_rtt = math.huge -- over all connections, since one that starts in a queue never sees the empty network

  -- A window of less than one packet becomes a pause between packets.
  local function set(c, packets)
    c.packets = math.max(packets, 0.01)
    c.window, c.rate = math.ceil(c.packets) * c.payload, c.rtt and c.packets < 1 and c.packets * c.payload / c.rtt or nil
  end

  local function cut(c, share)
    if sim.now() < c.cut_after then return end -- once in each round trip
    c.cut_after = sim.now() + (c.rtt or 0)
    set(c, c.packets * math.max(share, 0.5))
  end

  return {
    on_start = function(c)
      c.cut_after = 0
      set(c, initial)
    end,
    on_ack = function(c, bytes, rtt)
      c.rtt, least_rtt = rtt, math.min(least_rtt, rtt)
      -- A small window is allowed more delay, which draws the windows of rival flows together.
      local excess = rtt - least_rtt - target * (0.5 + 1 / math.sqrt(c.packets))
      if excess > 0 then return cut(c, 1 - 0.8 * excess / rtt) end
      local in_use = c.in_flight + bytes >= c.window / 2
      if in_use then set(c, c.packets + 0.5 * bytes / c.payload / math.max(c.packets, 1)) end
    end,
    on_loss = function(c) cut(c, 0.5) end,
  }
end
