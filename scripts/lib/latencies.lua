-- Latency columns for a result row.
local latencies = {}

---Adds the mean, three percentiles (by nearest rank) and the maximum to a row. An empty list adds nothing.
---@param row table
---@param seconds number[] sorted in place
---@return table row
function latencies.add(row, seconds)
  if #seconds == 0 then return row end
  table.sort(seconds)
  local total = 0
  for _, latency in ipairs(seconds) do total = total + latency end
  row.mean_us = total / #seconds / us
  for _, percent in ipairs { 50, 90, 99 } do
    row["p" .. percent .. "_us"] = seconds[math.ceil(percent * #seconds / 100)] / us
  end
  row.max_us = seconds[#seconds] / us
  return row
end

return latencies
