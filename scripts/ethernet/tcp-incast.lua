-- The time for a query that many servers answer at once, over TCP and DCTCP (Alizadeh et al., 2010)
local testbeds = require "lib.testbeds"
local p = params {
  servers = { default = { 1, 5, 10, 15, 20, 25, 30, 35, 40 }, type = "integer", min = 1, help = "how many answer each query" },
  total = { default = "1MB", type = "size", min = 1, help = "the bytes of all the answers to a query" },
  congestion = { default = { "reno", "dctcp" }, choices = { "reno", "cubic", "dctcp" }, help = "the congestion controls" },
  min_rto = { default = "10ms", type = "time", help = "the least timeout; the paper also has 300 ms" },
  port_buffer = { default = "151.8KB", type = "size", help = "what each port holds, here 100 packets; 0 shares the switch's 4 MB" },
  k = { default = 20, type = "integer", min = 1, help = "packets in the queue beyond which DCTCP's are marked" },
  link_rate = { default = "1Gbit/s", type = "rate", help = "the rate of every link" },
  all_to_all = { default = false, help = "every server also asks all the others" },
  long_flows = { default = 0, type = "integer", min = 0, help = "long flows from further hosts to the client" },
  busy_ports = { default = 0, type = "integer", min = 0, help = "further ports, each kept busy by two long flows" },
  queries = { default = 100, type = "integer", min = 1, help = "queries to measure, after a tenth as many to settle" },
}

-- Starts the long flows, on the nodes from `first` on, and lets their queues build.
local function background(m, first)
  local flows = {}
  for i = 1, p.long_flows do flows[i] = { from = m.nodes[first + i - 1], to = m.nodes[1] } end
  for i = first + p.long_flows, #m.nodes, 3 do
    for j = 1, 2 do flows[#flows + 1] = { from = m.nodes[i + j], to = m.nodes[i] } end
  end
  if #flows == 0 then return end
  sim.spawn({ name = "long flows", daemon = true }, traffic.flows, { machine = m, flows = flows, duration = 1e6 })
  sim.sleep(500 * ms)
end

local function measure(congestion, servers)
  local m = machine.switch(testbeds.options("alizadeh", {
    nodes = 1 + servers + p.long_flows + 3 * p.busy_ports, congestion = congestion, min_rto = p.min_rto, link_rate = p.link_rate,
    ecn = p.k * testbeds.tcp_frame, port_buffer = p.port_buffer > 0 and p.port_buffer or nil,
  }))
  background(m, servers + 2)
  local times, late, clients = stats.histogram(), 0, {}
  local request, answer = blob(64, "request"), blob(math.ceil(p.total / servers))
  for id = 1, servers + 1 do
    local node, answers = m.nodes[id], sim.chan(servers)
    node:spawn({ name = "server", daemon = true }, function()
      while true do
        local message, from = node:recv()
        if message.value then node:send(from, answer) else answers:send(true) end
      end
    end)
    clients[id] = (id == 1 or p.all_to_all) and node:spawn("client", function()
      for query = 1 - math.ceil(p.queries / 10), p.queries do
        local began, timeouts = sim.now(), m:counters().timeouts
        for i = 1, servers do node:send(m.nodes[(id + i - 1) % (servers + 1) + 1], request) end
        for _ = 1, servers do answers:recv() end
        if query > 0 then times:add(sim.now() - began) end
        -- The counter is the whole machine's, so beside other traffic this may count too many.
        if query > 0 and sim.now() - began > p.min_rto and m:counters().timeouts > timeouts then late = late + 1 end
      end
    end) or nil
  end
  for _, client in ipairs(clients) do client:join() end
  result {
    congestion = congestion, servers = servers, least_ms = times.min / ms, median_ms = times.p50 / ms, mean_ms = times.mean / ms,
    p99_ms = times.p99 / ms, timed_out = late / times.count, timeouts = m:counters().timeouts,
  }
end

for _, congestion in ipairs(p.congestion) do
  for _, servers in ipairs(p.servers) do measure(congestion, servers) end
end
plot.lines { x = "servers", y = "mean_ms", by = "congestion", log_y = true }
