-- The iSIB's write rate through its small window, for three loops (the memo's Figure 7)
local p = params {
  passes = { default = 4, type = "integer", min = 1, help = "how many times each loop fills the board's 8 MiB" },
}

-- The compiler decides how long the loop's own instructions take for each word.
local loops = {
  { name = "constant, optimised", time = 100 * ns },
  { name = "counter, optimised", time = 220 * ns },
  { name = "counter, unoptimised", time = 1590 * ns },
}

for _, loop in ipairs(loops) do
  sim.reset()
  local iwarp = pif.new { init = false }.iwarp
  iwarp:poke(vme.swr, 0x8009) -- page 0x80, extended non-privileged data access
  iwarp:poke(vme.ssr, 0) -- 32-bit cycles
  for _ = 1, p.passes do
    iwarp:store(vme.small_window, blob(8 * MiB), { loop = loop.time })
  end
  result { loop = loop.name, time_s = sim.now(), mb_per_s = p.passes * 8 * MiB / sim.now() / MB }
end
