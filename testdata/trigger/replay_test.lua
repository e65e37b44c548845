local replay = require "lib.replay"

local function read(text, options)
  local file = assert(io.open("events.csv", "wb"))
  file:write(text)
  file:close()
  return replay.read("events.csv", options or { nodes = 4, first_node = 1 })
end

local function play(text)
  sim.reset()
  return { replay.play(machine.clos { nodes = 4 }, (read(text))) }
end

local header = "time_us,source,destination,bytes\n"

test("a lone row takes as long as the same message sent by hand", function()
  local m = machine.clos { nodes = 4 }
  m.nodes[1]:spawn(function() m.nodes[1]:send(m.nodes[2], blob(100)) end)
  m.nodes[2]:spawn(function() m.nodes[2]:recv() end):join()
  local by_hand = sim.now()
  expect.equal(play(header .. "7,1,2,100"), { { by_hand }, 100, by_hand })
end)

test("a row's latency counts its wait behind earlier rows", function()
  local latencies = play(header .. "0,1,2,100000\n1,1,2,1\n2,1,3,1")[1]
  expect.equal(latencies[1] < 50 * us, true) -- another destination is not held up
  expect.near(latencies[3], latencies[2], { abs = 50 * us })
end)

test("the form of the file, its order and its epoch change nothing", function()
  local clean = play(header .. "0,1,2,64\n0.5,3,2,1000\n20,2,2,8\n20,4,1,0")
  expect.equal({ #clean[1], clean[2] }, { 4, 1072 })
  local saved = "\239\187\191Run 7\r\nBYTES;Time_us;Destination;Source\r\n8;20;2;2\r\n\r\n1000;0,5;2;3\r\n0;20;1;4\r\n64;0;2;1\r\n"
  expect.equal(play(saved), clean)
  local late = header .. "1700000000000000,1,2,64\n1700000000000000.5,3,2,1000\n1700000000000020,2,2,8\n1700000000000020,4,1,0"
  expect.equal(play(late), clean)
  expect.equal(play(header), { {}, 0, 0 })
end)

test("a bad row is named", function()
  expect.error(function() read(header .. "0,1,2,8\n1,5,2,8") end, "events.csv:3: column 2 %(source%).*most allowed, 4")
  expect.error(function() read(header .. "0,1,2,8\n1e15,1,2,8") end, "events.csv:3: time_us is over 100 days")
end)

test("nodes may count from 0, and the table may size the machine", function()
  local rows, nodes = read(header .. "0,0,6,8", { first_node = 0 })
  expect.equal({ rows[1].source, rows[1].destination, nodes }, { 1, 7, 7 })
end)
