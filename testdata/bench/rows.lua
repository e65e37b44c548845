-- Prints many rows.
for i = 1, params { n = 5000 }.n do
  result { name = "node" .. i, size = i, latency_us = i / 7, saturated = i % 2 == 0 }
end
