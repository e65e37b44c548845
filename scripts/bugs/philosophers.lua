-- A planted bug: dining philosophers who all take the left fork first
local p = params {
  fixed = { default = false, help = "take the lower-numbered fork first" },
  seats = { default = 5, type = "integer", min = 2, help = "philosophers at the table" },
}

local forks, meals = {}, 0
for seat = 1, p.seats do forks[seat] = sim.resource("fork" .. seat) end

for seat = 1, p.seats do
  sim.spawn("philosopher" .. seat, function()
    local first, second = seat, seat % p.seats + 1
    if p.fixed and second < first then first, second = second, first end
    for _ = 1, seat do sim.sleep(1 * ms) end -- each thinks for longer than the last
    forks[first]:acquire()
    sim.sleep(1 * ms) -- and reaches for the second fork just as the neighbour does
    forks[second]:acquire()
    meals = meals + 1
    forks[first]:release()
    forks[second]:release()
  end)
end

sim.run()
result { meals = meals }
