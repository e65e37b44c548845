-- What go-back-N carries over a cable that loses packets, on the hardware of Guo et al. (2016)
local testbeds = require "lib.testbeds"
local p = params {
  loss = { default = { 1e-5, 1e-4, 1e-3, 1 / 256, 0.01 }, min = 0, max = 0.5, help = "the share of data packets that are lost" },
  ack_timeout = { default = { "1ms", "67ms" }, type = "time", help = "how long a sender waits when a NAK or a resend is lost too" },
  cable_delay = { default = "15ns", type = "time", help = "the delay of each of the two cables" },
  size = { default = "200MB", type = "size", min = 1, help = "how much to send" },
}

for _, ack_timeout in ipairs(p.ack_timeout) do
  for _, loss in ipairs(p.loss) do
    local options = testbeds.options("guo", { nodes = 2, ack_timeout = ack_timeout, cable_delay = p.cable_delay })
    local m, frame_bits = machine.switch(options), 8 * (options.mtu + 62)
    m.nodes[2].links[1]:noise(1 - (1 - loss) ^ (1 / frame_bits))
    local flow = traffic.flows { machine = m, flows = { { from = m.nodes[1], to = m.nodes[2], bytes = p.size } } }[1]
    result {
      ack_timeout_ms = ack_timeout / ms, loss = loss, gbit_per_s = flow.rate / Gbit,
      retransmissions = flow.retransmissions, timeouts = flow.timeouts,
    }
  end
end
plot.lines { x = "loss", y = "gbit_per_s", by = "ack_timeout_ms", log_x = true }
