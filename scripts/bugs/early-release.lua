-- A planted bug: a buffer goes back to its pool when the reader should have finished, not when it has
local p = params { fixed = { default = false, help = "wait for the reader's answer before the release" } }

local m = machine.loggp { nodes = 2, latency = 10 * us, bandwidth = 100 * MB }
local writer, reader, pool, frames = m.nodes[1], m.nodes[2], rti.pool(1, 16), 4

writer:spawn("writer", function()
  for frame = 1, frames do
    local buffer = assert(pool:get())
    buffer:write("frame " .. frame)
    writer:send(reader, blob(8, buffer)) -- only the address travels
    if p.fixed then writer:recv() else writer:compute(25 * us) end
    pool:free(buffer)
  end
end)

reader:spawn("reader", function()
  for frame = 1, frames do
    local buffer = reader:recv().value
    expect.equal(buffer:read(), "frame " .. frame)
    if p.fixed then reader:send(writer, "read") end
  end
end)

sim.run()
result { frames = frames, done_us = sim.now() / us }
