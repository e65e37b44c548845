-- The memo's end-to-end transfer, for the experiments under double-buffer/.
local M = {}

--- The length of a field that fills a buffer: 8192 processors hold 1 KiB for each bit.
---@param link pif
---@return integer
function M.bits(link)
  if link.buffer % KiB ~= 0 then error("a field fills only a buffer of whole KiB, not " .. link.buffer .. " bytes", 0) end
  return link.buffer / KiB
end

--- Streams buffers from the iWarp array into the CM, and measures the later half of the run.
---@param options table the options of pif.new
---@param rounds integer how many buffers to move, at least 2
---@param jitter? number the iWarp and the CM each compute for a random time with this mean on every buffer
---@return { mb_per_s: number, iwarp_idle: number, cm_idle: number } figures the idle times are shares of the run
function M.stream(options, rounds, jitter)
  local link = pif.new(options)
  local bits, skipped = M.bits(link), math.floor(rounds / 2)
  local function work(host)
    if jitter and jitter > 0 then host:compute(sim.random(host.name):exp(jitter)) end
  end

  local start, cm_idle, iwarp_span, iwarp_idle
  sim.par(function()
    for _ = 1, rounds do link.array:send(blob(link.buffer)) end
  end, function()
    local id = 0
    for round = 1, rounds do
      local buffer = link.iwarp:grab(id)
      assert(buffer:write(0, link.iwarp:recv()))
      work(link.iwarp)
      id = link.iwarp:release(id)
      if round == skipped then iwarp_span, iwarp_idle = sim.now(), link.iwarp:idle() end
    end
    iwarp_span, iwarp_idle = sim.now() - iwarp_span, link.iwarp:idle() - iwarp_idle
  end, function()
    local id = 0
    for round = 1, rounds do
      id = select(2, assert(link.cm:read(id, bits)))
      work(link.cm)
      if round == skipped then start, cm_idle = sim.now(), link.cm:idle() end
    end
  end)

  local span = sim.now() - start
  return {
    mb_per_s = (rounds - skipped) * link.buffer / span / MB,
    iwarp_idle = iwarp_idle / iwarp_span,
    cm_idle = (link.cm:idle() - cm_idle) / span,
  }
end

return M
