-- What back-to-back writes carry between two RoCE hosts, against their size
local testbeds = require "lib.testbeds"
local p = params {
  link_rate = { default = "100Gbit/s", type = "rate", help = "the data rate of the link" },
  mtu = { default = { 1024, 4096 }, type = "size", help = "the most payload in a packet" },
  size = { default = { "256B", "2KiB", "4KiB", "64KiB", "1MiB", "8MiB" }, type = "size", min = 1, help = "sizes of write" },
}

for _, mtu in ipairs(p.mtu) do
  for _, size in ipairs(p.size) do
    sim.reset { seed = sim.seed() }
    local m = machine.switch { nodes = 2, profile = "roce", link_rate = p.link_rate, mtu = mtu }
    result { mtu = mtu, bytes = size, gbit_per_s = testbeds.write_rate(m, size) / Gbit }
  end
end
plot.lines { x = "bytes", y = "gbit_per_s", by = "mtu", log_x = true }
