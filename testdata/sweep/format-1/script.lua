local p = params { delay = "10us" }
assert(p.delay < 25 * us, "too late")
for _, class in ipairs { "short", "long" } do
  result { class = class, wait_us = sim.random(class):exp(p.delay) / us, busy = class == "long", most = math.huge }
end
