-- Sleeps for each of some times, and then does as it is told.
local p = params { naps = { default = { "1us" } }, label = "plain", ending = "none", loud = false }
leaked = true -- luacheck: ignore
for _, nap in ipairs(p.naps) do
  sim.sleep(nap)
  result { now_ps = sim.now_ps(), label = p.label, loud = p.loud, seed = sim.seed() }
end
if p.ending ~= "none" then assert(loadstring(p.ending))() end
