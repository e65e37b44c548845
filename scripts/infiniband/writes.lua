-- What back-to-back writes carry between two InfiniBand hosts, against their size
local testbeds = require "lib.testbeds"
local p = params {
  link_rate = { default = { "100Gbit/s", "200Gbit/s" }, type = "rate", help = "data rates of the link" },
  mtu = { default = 4096, type = "size", help = "the most payload in a packet" },
  size = { default = { "64B", "512B", "4KiB", "64KiB", "8MiB" }, type = "size", min = 1, help = "sizes of write" },
}

for _, link_rate in ipairs(p.link_rate) do
  for _, size in ipairs(p.size) do
    sim.reset { seed = sim.seed() }
    local m = machine.switch { nodes = 2, profile = "infiniband", link_rate = link_rate, mtu = p.mtu }
    result { link_gbit_per_s = link_rate / Gbit, bytes = size, gbit_per_s = testbeds.write_rate(m, size) / Gbit }
  end
end
plot.lines { x = "bytes", y = "gbit_per_s", by = "link_gbit_per_s", log_x = true }
