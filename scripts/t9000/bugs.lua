-- The D02's two bugs, and the workarounds that cured them at CPLEAR (thesis 4.9.3)
local p = params {
  blocks = { default = 4, type = "integer", min = 1, max = 1e4, help = "Zebra blocks on each of two channels" },
}

local function try(bug, workaround, kind, options, size, links)
  sim.reset { seed = sim.seed() }
  options.revision, options[bug] = "D02", true
  local m = machine[kind](options)
  local a, b = m.nodes[1], m.nodes[2]
  local block, damaged = string.rep("z", size), 0
  for _, link in ipairs(links) do
    local channel = m:channel(a, b, { link = link })
    a:spawn(function() for _ = 1, p.blocks do channel:send(block) end end)
    b:spawn(function()
      for _ = 1, p.blocks do
        if channel:recv() ~= block then damaged = damaged + 1 end
      end
    end)
  end
  local ok, report = pcall(sim.run)
  if not ok and not tostring(report):find("CPU error") then error(report, 0) end
  result { bug = bug, workaround = workaround, cpu_error = not ok, corruptions = b.corruptions, damaged_blocks = damaged }
end

try("double_scheduling", "none", "direct", {}, 23040, { 1, 1 })
try("double_scheduling", "one byte more", "direct", {}, 23041, { 1, 1 })
try("double_scheduling", "through a C104", "switch", { nodes = 2 }, 23040, { 1, 1 })
try("cache_corruption", "none", "direct", { links = 2 }, 23041, { 1, 2 })
try("cache_corruption", "one link", "direct", { links = 2 }, 23041, { 1, 1 })
try("cache_corruption", "no cache", "direct", { links = 2, memory = "uncached" }, 23041, { 1, 2 })
