-- What the CPLEAR workers need besides events: the host multiplexer, the calibration server and the histogram collector.
local services = {}

---@class Services
---@field server node
---@field o FarmOptions
---@field reach_host fun(from: node): function opens a node's way to the workstation
---@field loaded number when the program had crossed the host link
---@field calibrated number when the calibration files had too
---@field collected integer events in the collector's sum of histograms
---@field at_host {reports: integer, histogrammed: integer} what has reached the workstation
local Services = {}
Services.__index = Services

-- Like every message that the farm controls, one byte over whole packets: the cure for the D02's double scheduling.
local short = 33

---@param node node
---@param name string
---@param round function
local function forever(node, name, round)
  node:spawn({ name = name, daemon = true }, function()
    while true do round() end
  end)
end

---Gives a client its own virtual link to a server. Returns the client's function to send a request and get the answer.
---@param server node
---@param name string
---@param client node
---@param answer fun(request: blob): message
---@return fun(request: blob): message
local function serve(server, name, client, answer)
  local requests, answers = server.machine:channel(client, server), server.machine:channel(server, client)
  forever(server, name, function() answers:send(answer(requests:recv())) end)
  return function(request)
    requests:send(request)
    return answers:recv()
  end
end

---Returns a function that gives a client its way to the host, through the one connection that the host allows.
---@param self Services
---@param host host_link
---@param node node
---@return fun(client: node): function
local function multiplexer(self, host, node)
  local up, down = host:connect(node)
  forever(host.node, "server", function()
    local request = up:recv().value
    if request.report then self.at_host.reports = self.at_host.reports + 1 end
    self.at_host.histogrammed = request.histogrammed or self.at_host.histogrammed
    down:send(blob(request.read or 1))
  end)
  local connection = sim.resource { name = "host connection" }
  return function(client)
    return serve(node, "multiplexer", client, function(request)
      connection:acquire()
      up:send(request)
      local answer = down:recv()
      connection:release()
      return answer
    end)
  end
end

---Starts the host and the services. From cold, it blocks while the program and the calibration files are loaded.
---@param host_node node
---@param root node runs the multiplexer
---@param server node runs the calibration server and the histogram collector
---@param o FarmOptions
---@return Services
function services.start(host_node, root, server, o)
  local self = setmetatable({ server = server, o = o, collected = 0, at_host = { reports = 0, histogrammed = 0 } }, Services)
  local host = gateway.host(host_node, { rate = o.host_rate })
  if o.cold then host:load(root, o.binary) end
  self.loaded, self.reach_host = sim.now(), multiplexer(self, host, root)
  local read, publish = self.reach_host(server), self.reach_host(server)
  if o.cold then server:spawn("calibration", read, blob(short, { read = o.calibration_files })):join() end
  self.calibrated = sim.now()
  forever(server, "collector", function()
    sim.sleep(o.histogram_period)
    publish(blob(o.histograms, { histogrammed = self.collected }))
  end)
  return self
end

---Connects a worker to the three services, and returns its functions to call them.
---@param worker node
---@return {calibrate: function, report: function, add_histograms: fun(events: integer)}
function Services:client(worker)
  local o, host = self.o, self.reach_host(worker)
  local calibration = serve(self.server, "calibration", worker, function() return blob(o.calibration) end)
  local collector = serve(self.server, "collector", worker, function(histograms)
    self.collected = self.collected + histograms.value
    return blob(1)
  end)
  return {
    calibrate = function() calibration(blob(short)) end,
    report = function() host(blob(short, { report = true })) end,
    add_histograms = function(events) collector(blob(o.histograms, events)) end,
  }
end

return services
