-- Breaks parts of a machine at random, from the seed.

local faults = {}

---@class FaultPlan
---@field parts any[] the links, switches or nodes that may break
---@field every number|string the mean time from one fault to the next
---@field outage number|string|nil the mean time to mend one; without it, nothing is mended
---@field duration number|string no fault begins later than this from now
---@field fault string? the method that breaks a part: "fail" by default, or for nodes "stall" or "crash"

local known = { parts = true, every = true, outage = true, duration = true, fault = true }

---Draws the faults, and sets each for its time. A part that is already broken is passed over.
---They end, so a run that they leave stuck is reported as a deadlock.
---@param plan FaultPlan
---@return { part: string, from: number, to: number? }[] planned in order of time
function faults.at_random(plan)
  for name in pairs(plan) do
    if not known[name] then error(("faults.at_random: no option %q; use parts, every, outage, duration, fault"):format(name), 2) end
  end
  if not (plan.parts and plan.every and plan.duration) then error("faults.at_random: give parts, every and duration", 2) end
  local function seconds(time) return type(time) == "string" and quantity(time) or time end
  local within_limit = seconds(plan.duration) / seconds(plan.every) <= 1e6 -- false for NaN too
  if not within_limit then error("faults.at_random: the limit is a million faults", 2) end

  local random, now, planned, mended = sim.random("faults"), sim.now(), {}, {}
  local delay = random:exp(plan.every)
  while delay <= seconds(plan.duration) do
    local part = random:choice(plan.parts)
    if (mended[part] or 0) <= delay then
      mended[part] = plan.outage and delay + random:exp(plan.outage) or math.huge
      sim.after(delay, part[plan.fault or "fail"], part)
      if plan.outage then sim.after(mended[part], part.restore, part) end
      planned[#planned + 1] = { part = part.name, from = now + delay, to = plan.outage and now + mended[part] }
    end
    delay = delay + random:exp(plan.every)
  end
  return planned
end

return faults
