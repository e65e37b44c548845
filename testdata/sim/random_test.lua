local distributions = {
  { "uniform", { 2, 8 }, 5, 3 },
  { "exp", { "2s" }, 2, 4 },
  { "normal", { 3, 2 }, 3, 4 },
  { "lognormal", { 4, 1 }, 4, 1 },
  { "gamma", { 6, 4 }, 6, 9 },
  { "weibull", { 3, 2 }, 3, 9 * (4 / math.pi - 1) },
  { "pareto", { 7, 8 }, 7, 49 / 48 },
  { "poisson", { 5 }, 5, 5 },
  { "int", { 1, 6 }, 3.5, 35 / 12 },
  { "choice", { { 0, 4 }, { 1, 3 } }, 3, 3 },
}

for _, case in ipairs(distributions) do
  local name, args, mean, variance = unpack(case)
  test(name .. " has its mean and variance", function()
    local stream, n, sum, squares = sim.random(name), 20000, 0, 0
    for _ = 1, n do
      local x = stream[name](stream, unpack(args))
      sum, squares = sum + x, squares + x * x
    end
    expect.near(sum / n, mean, { rel = 0.02 })
    expect.near(squares / n - (sum / n) ^ 2, variance, { rel = 0.1 })
  end)
end

test("every exponential draw is a valid duration", function()
  local stream = sim.random("tiny")
  for _ = 1, 5000 do sim.sleep(stream:exp(100 * ps)) end
  expect.near(sim.now(), 5000 * 100 * ps, { rel = 0.05 })
end)

test("seeds differ, and math.randomseed repeats", function()
  local first = sim.random("a"):uniform()
  sim.reset { seed = 2 }
  assert(sim.random("a"):uniform() ~= first and rawequal(sim.random("a"), sim.random("a")))
  math.randomseed(9)
  first = math.random()
  math.randomseed(9)
  expect.equal(math.random(), first)
end)

test("shuffle keeps every item", function()
  local list = sim.random("s"):shuffle { 1, 2, 3, 4, 5, 6, 7, 8 }
  assert(table.concat(list) ~= "12345678")
  table.sort(list)
  expect.equal(table.concat(list), "12345678")
end)
