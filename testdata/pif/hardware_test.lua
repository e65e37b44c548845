-- The iSIB's windows, the bus, and faults.

test("the memo's Figure 4", function()
  local link = pif.new { init = false }
  expect.error(function() link.iwarp:poke(0x01000000, 1) end, "bus error.*modifier 0x00")
  link.iwarp:poke(0x00c00008, 0x8009)
  for i = 0, 9 do link.iwarp:poke(0x01000000 + 4 * i, i) end
  expect.equal(link.sun:peek(0x80000000 + 36), 9)
  expect.error(function() link.iwarp:peek(vme.small_window + 8 * MiB) end, "no board answers address 0x80800000")
  expect.error(function() link.sun:peek(0x80000000, { modifier = 0x39 }) end, "bus error")
end)

test("the size register sets the width of a cycle", function()
  local link = pif.new()
  link.iwarp:store(vme.small_window, "abcdefgh")
  local in_words = sim.now()
  link.iwarp:poke(vme.ssr, 2)
  expect.equal(link.iwarp:load(vme.small_window, 8), "abcdefgh")
  expect.near(sim.now(), 5 * in_words, { abs = 1 * ps })
  expect.equal(link.iwarp:peek(vme.small_window + 1), string.byte "b")
  expect.error(function() link.iwarp:poke(vme.small_window, 256) end, "0 to 255")
end)

test("both sides reach the slave memory", function()
  local link = pif.new()
  link.iwarp:store(vme.slave_memory + 1000, "shared")
  expect.equal(link.sun:load(vme.slave_memory + 1000, 6, { modifier = 0x39 }), "shared")
end)

test("the board can move", function()
  local link = pif.new { board_address = 0x12800000, buffer = 8 }
  link.iwarp:grab(1):write(0, "here")
  expect.equal({ link.iwarp:peek(vme.swr), link.sun:load(0x12800008, 4) }, { 0x1209, "here" })
end)

test("the main window drops bits and the small one does not", function()
  local iwarp, data = pif.new().iwarp, string.rep("\255", 16 * KiB)
  iwarp:poke(vme.mwr, 0x8009)
  iwarp:store(vme.small_window, data)
  assert(iwarp:load(vme.small_window, #data) == data)
  iwarp:store(vme.main_window, data)
  assert(iwarp:load(vme.small_window, #data) ~= data)
end)

test("a failed bus ends a write where it had got to", function()
  local link = pif.new()
  local buffer = link.iwarp:grab(0)
  sim.spawn(function() sim.sleep(2 * us) link.bus:fail() end)
  expect.equal({ buffer:write(0, string.rep("x", 16)) }, { nil, "bus_error" })
  link.bus:restore()
  expect.equal(buffer:read(0, 16), string.rep("x", 12) .. "\0\0\0\0")
end)

for name, fault in pairs {
  ["ethernet is cut"] = function(link) link.ethernet:fail() end,
  ["vmebus gives bus errors"] = function(link) link.bus:fail() end,
  ["sun is stalled"] = function(link) link.sun:stall() end,
  ["sun is crashed"] = function(link) link.sun:crash() end,
} do
  test("a stuck read says that the " .. name, function()
    local link = pif.new()
    link.iwarp:release(0)
    fault(link)
    expect.error(function() link.cm:read(0, 32) end, "the iWarp has released buffer 0.*" .. name)
    expect.equal(link:counters().in_flight, 1)
  end)
end
