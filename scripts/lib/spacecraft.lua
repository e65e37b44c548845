-- An Earth-observation payload: three instruments, a mass memory, a computer and a downlink.
-- Every unit has a link to each of two routers, and uses the second only if the first is of no use.

local spacecraft = {}

local units = { -- with the rate of their links, in Mbit/s
  { "computer", 100 }, { "mass_memory", 200 }, { "downlink", 200 }, { "camera", 200 }, { "spectrometer", 100 }, { "radiometer", 50 },
}

---Builds the network.
---@param options table for the machine
---@return switched_machine
function spacecraft.build(options)
  local plan = machine.builder()
  local routers = { plan:switch("nominal"), plan:switch("redundant") }
  for _, unit in ipairs(units) do
    plan:node(unit[1])
    for _, router in ipairs(routers) do plan:link(unit[1], router, { rate = unit[2] * Mbit, delay = 15 * ns }) end
  end
  plan:link(routers[1], routers[2], { delay = 5 * ns })
  return plan:build(options)
end

---The traffic, as CSV.
spacecraft.flows = [[
flow,source,destination,bytes,period_us,deadline_us
camera_command,computer,camera,32,10000,1000
spectrometer_command,computer,spectrometer,32,10000,1000
radiometer_command,computer,radiometer,16,100000,1000
memory_command,computer,mass_memory,64,10000,1000
images,camera,mass_memory,4096,1000,2000
spectra,spectrometer,mass_memory,2048,2000,2000
radiances,radiometer,mass_memory,512,5000,5000
playback,mass_memory,downlink,2048,500,2000
camera_status,camera,computer,128,100000,5000
memory_status,mass_memory,computer,128,100000,5000
]]

return spacecraft
