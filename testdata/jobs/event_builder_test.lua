-- Four sources send fragments of measured sizes to two destinations in turn.
-- The sizes go round the sources, or the one virtual link with the largest would be the limit.
local sizes = {}
for i, row in ipairs((csv.decode("Source;Size (bytes)\na;200\nb;300\nc;250\nd;450\n", { columns = { size_bytes = "integer" } }))) do
  sizes[i] = row.size_bytes
end
local EVENTS = 100

local function build(rate, fault)
  local m = machine.clos { nodes = 6 }
  local latency = stats.tally()
  if fault then sim.after(0, fault, m) end
  m:spmd(function(node)
    if node.id <= 4 then
      for event = 1, EVENTS do
        sim.sleep_until(event / rate)
        node:send(m.nodes[5 + event % 2], blob(sizes[(math.floor(event / 2) + node.id) % 4 + 1], event))
      end
    else
      local got = {}
      for _ = 1, 4 * EVENTS / 2 do
        local event = node:recv().value
        got[event] = (got[event] or 0) + 1
        if got[event] == 4 then latency:add(sim.now() - event / rate) end
      end
    end
  end)
  expect.equal(latency.count, EVENTS)
  return latency, m
end

test("the limit is what the destinations can take in, and a run past it says so", function()
  local limit = stats.max_rate(function(rate) return build(rate).max < 600 * us end, { low = "5kHz", high = "20kHz", precision = 0.05 })
  -- A link's engine takes 2.1 us for each of an event's 40 packets, and 77.2 ns for each byte.
  expect.near(limit, 2 / (40 * 2.1 * us + 1200 * 77.2 * ns), { rel = 0.1 })
  expect.equal(sim.now(), 0)
  local _, m = build(1.3 * limit)
  expect.equal({ m:bottleneck().saturated, m:bottleneck().group }, { true, "receiving VCPs" })
end)

test("replications leave a fresh world with the run's own seed", function()
  local seed = sim.seed()
  stats.replicate(function(run) sim.sleep(1) return run end, { runs = 2 })
  expect.equal({ sim.now(), sim.seed() }, { 0, seed })
end)

test("a stalled destination delays its events, and the explanation names it", function()
  local latency, m = build(2 * kHz, function(m)
    sim.sleep(10 * ms)
    m.nodes[5]:stall()
    sim.sleep(20 * ms)
    m.nodes[5]:restore()
  end)
  expect.near(latency.max, 20 * ms, { rel = 0.01 })
  assert(m:explain():find("Faults: node5 is stalled from 10 ms to 30 ms.", 1, true), m:explain())
  for id = 1, 4 do m.nodes[id]:stall() end
  assert(m:bottleneck().sentence:find("node2 is stalled from [^;]* on; and 2 more%.$"), m:bottleneck().sentence)
end)
