-- A planted bug: a request on an FLink ring is sent again after a timeout, and carried out twice
local p = params { fixed = { default = false, help = "ignore a request whose number has been seen" } }

local m = machine.flink { nodes = 3 }
local client, server, requests, done = m.nodes[1], m.nodes[2], 5, 0

server:spawn({ name = "server", daemon = true }, function()
  local last
  while true do
    local number = server:recv()
    if not (p.fixed and number == last) then done = done + 1 end
    last = number
    server:send(client, number)
  end
end)

for request = 1, requests do
  local number = tostring(request)
  client:send(server, number)
  repeat
    local answer = client:recv { timeout = 60 * us }
    if not answer then client:send(server, number) end
  until answer == number
end

sim.sleep(10 * ms)
assert(done == requests, requests .. " requests were carried out " .. done .. " times")
result { requests = requests, done = done }
