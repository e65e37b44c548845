-- The ATLAS benchmarks on the GPMIMD machine beside three computers with MPI (thesis Tables 5.3 to 5.5)
local atlas = require "lib.atlas"
local p = params {
  machine = { default = { "gpmimd", "sgi", "sp2", "meiko" }, help = atlas.machine_param.help },
}

local function compare(benchmark, nodes, size, run)
  local row = { benchmark = benchmark, nodes = nodes, bytes = size }
  for _, name in ipairs(p.machine) do row[name .. "_us"] = run(name) / us end
  result(row)
end

local sizes = { 1, 64, 256, 1024 }
for _, size in ipairs(sizes) do compare("one way", 2, size, function(name) return atlas.one_way(name, size) end) end
for _, size in ipairs(sizes) do compare("two way", 2, size, function(name) return atlas.two_way(name, size) end) end
for _, size in ipairs(sizes) do compare("all to all", 16, size, function(name) return atlas.all_to_all(name, size, 16) end) end
for _, farm in ipairs { "push", "overlapped_push", "pull" } do
  for senders = 2, 8, 2 do
    local options = { senders = senders, receivers = 4, size = 16 }
    compare(farm:gsub("_", " ") .. " farm", 1 + senders + 4, 16, function(name) return atlas[farm .. "_farm"](name, options) end)
  end
end
