-- The tables that the trigger experiments play.
local trigger = require "lib.trigger"

-- Regroups the buffers' tables by event.
local function by_event(tables)
  local events = {}
  for buffer, fragments in ipairs(tables) do
    for _, f in ipairs(fragments) do
      events[f.event] = events[f.event] or {}
      table.insert(events[f.event], { buffer = buffer, destination = f.destination, size = f.size })
    end
  end
  return events
end

test("level-2 events lie in distinct buffers, and features go to the extractors in turn", function()
  local options = { events = 200, features = 3, feature_size = 1001, buffers_per_feature = 5, selection = "random" }
  local tables = trigger.level2_tables(options, 18, 18)
  for event, fragments in ipairs(by_event(tables)) do
    local seen, bytes = {}, { 0, 0, 0 }
    for _, f in ipairs(fragments) do
      assert(not seen[f.buffer])
      local feature = (f.destination - 1 - 3 * (event - 1)) % 18 + 1
      seen[f.buffer], bytes[feature] = true, bytes[feature] + f.size
    end
    expect.equal(bytes, { 1001, 1001, 1001 })
  end
  for _, fragments in ipairs(tables) do expect.near(#fragments, 200 * 15 / 18, { rel = 0.15 }) end
end)

test("round robin takes buffers 1 to 5, then 6 to 10, and wraps", function()
  local events = by_event(trigger.level3_tables({ events = 3, event_size = 100, active = 5, selection = "round_robin" }, 12, 2))
  local function buffers(event)
    local list = {}
    for i, f in ipairs(events[event]) do list[i] = f.buffer end
    return list
  end
  expect.equal({ buffers(2), buffers(3) }, { { 6, 7, 8, 9, 10 }, { 1, 2, 3, 11, 12 } })
  expect.equal(events[3][1], { buffer = 1, destination = 1, size = 20 })
end)
