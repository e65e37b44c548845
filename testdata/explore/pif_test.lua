-- What the PIF promises under any schedule.

for name, options in pairs { relay = {}, registers = { sync = "vme" }, ["three buffers"] = { buffers = 3 }, sun = { partner = "sun" } } do
  test("the CM gets every buffer, and then the exit message, with " .. name, function()
    options.buffer = 1 * KiB
    local link, seen = pif.new(options), {}
    local partner = link[options.partner or "iwarp"]
    sim.par(function()
      local id = 0
      for round = 1, 4 do
        partner:grab(id):write(0, string.char(round))
        id = partner:release(id)
      end
      partner:exit()
    end, function()
      local id = 0
      while link.cm:grab(id) do
        seen[#seen + 1] = link.sun:load(0x80000000 + id * KiB, 1):byte()
        id = link.cm:release(id)
      end
    end)
    expect.equal(seen, { 1, 2, 3, 4 })
  end)
end
