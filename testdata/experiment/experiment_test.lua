-- One script runs another.

test("a file beside the script runs with parameters of every kind", function()
  local rows = experiment.run("sleeper.lua", { naps = { 5 * us, "2ms" }, label = "a, b=c", loud = true }, { seed = 7 })
  expect.equal(rows, {
    { now_ps = 5e6, label = "a, b=c", loud = true, seed = 7 },
    { now_ps = 2005e6, label = "a, b=c", loud = true, seed = 7 },
  })
end)

test("it shares no world and no variable, even when a process runs it", function()
  local rows
  sim.spawn(function()
    sim.sleep(3 * us)
    rows = experiment.run("sleeper.lua")
    sim.sleep(3 * us)
  end)
  sim.run()
  expect.equal({ rows[1].now_ps, sim.now_ps(), rawget(_G, "leaked") }, { 1e6, 6e6 })
end)

test("its failures are errors that name the call and the cause", function()
  for pattern, parameters in pairs {
    ['experiment_test.lua:%d+: experiment.run: .*has no parameter "nap".*"naps"'] = { nap = 1 },
    ["naps=3KB"] = { naps = "3KB" },
    ["needs its name"] = { 1 },
    ["label: expected a number"] = { label = print },
    ["cannot hold a comma"] = { naps = { "1us,2us" } },
    ["broken"] = { ending = "error 'broken'" },
    ["deadlock"] = { ending = "sim.chan():recv()" },
    ["os.exit%(3%)"] = { ending = "os.exit(3)" },
    ["only 8 deep"] = { ending = "experiment.run('sleeper.lua', { ending = arg[1]:sub(8) })" },
  } do
    expect.error(function() experiment.run("sleeper.lua", parameters) end, pattern)
  end
  expect.error(function() experiment.run("atlas/oneway") end, 'did you mean "atlas/one%-way"')
  expect.error(function() experiment.run("absent.lua") end, "absent.lua")
  expect.equal(#experiment.run("sleeper.lua", { ending = "os.exit(0)" }), 1)
end)

test("the experiments and their parameters are listed", function()
  local summaries = {}
  for _, row in ipairs(experiment.list()) do summaries[row.name] = row.summary end
  assert(#summaries["atlas/one-way"] > 10 and not summaries["lib/machines"])
  expect.equal(experiment.params("sleeper.lua")[1], { name = "naps", type = "time", default = "1us", help = "" })
end)

test("a plot with no data draws the last experiment's rows", function()
  local rows = experiment.run("sleeper.lua", { naps = { 1, 2, 3 } })
  expect.equal(plot.lines { x = "seed", y = "now_ps" }:text(), plot.lines { x = "seed", y = "now_ps", data = rows }:text())
end)
