-- A problem whose answer is known: each row has the true mean of its loss. Every `problem` has its own losses, in no order.
local p = params { uplinks = 4, buffer = "8MB", problem = 1, noise = "normal" }
local design = p.uplinks + p.buffer / (64 * MB)
local scatter = (math.sin(design * 12.9898 + p.problem * 78.233) * 43758.5453) % 1
local truth = 0.1 * math.exp(6 * scatter - 1.5)
local random = sim.random("loss at " .. design)

-- How many bursts come in a run, by Poisson's law.
local function bursts(mean)
  local count, time = 0, random:exp(1)
  while time < mean do
    count, time = count + 1, time + random:exp(1)
  end
  return count
end

local lost
if p.noise == "normal" then
  lost = truth * random:normal(1, 0.25)
elseif p.noise == "skewed" then
  lost = truth * math.exp(random:normal(-0.5, 1))
elseif p.noise == "bursts" then
  lost = 0.5 * bursts(truth / 0.5)
else
  lost = stats.percent(50 * bursts(truth * 20), 100000)
end
result { cost = 100 * p.uplinks + 17 * p.buffer / MB, lost_percent = lost, truth = truth }
