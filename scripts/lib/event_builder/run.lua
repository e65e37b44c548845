-- One run of the builder: it joins the front end to a schedule, and measures. event_builder.run calls it with checked options.
local Building = require "lib.event_builder.building"

---What starts a schedule's processes returns this.
---@class BuilderSchedule
---@field offer fun(message: BuilderMessage) takes a message that every source has, and must not block
---@field flush? fun() says that no more will come

---@type table<string, fun(run: Building): BuilderSchedule>
local schedules = {
  push = require "lib.event_builder.push", pull = require "lib.event_builder.pull",
  shift = require "lib.event_builder.shift", manager = require "lib.event_builder.directed",
}

---@param times histogram
---@return table
local function summary(times) return { mean = times.mean, p50 = times.p50, p99 = times.p99, max = times.max } end

---@param run Building
---@param result table the front end's totals
---@param event_size number the mean
---@return table result
local function summarise(run, result, event_size)
  local tally, lost = run.tally, result.refused + result.behind
  local function per_second(count) return result.duration > 0 and count / result.duration or 0 end
  result.rate = per_second(result.offered - lost)
  result.bytes_per_second, result.lost = result.rate * event_size, lost / result.offered
  result.lost_percent = stats.percent(lost, result.offered, { burst = run.events_per_message })
  result.latency, result.collection = summary(tally.latency), summary(tally.collection)
  result.latencies, result.built, result.delivered = tally.latencies, tally.built, tally.delivered
  result.manager_messages, result.verified = per_second(tally.manager_messages), run.verified
  if result.behind > 0 and result.losses.busy == 0 then
    run.note("the buffers were still filling when the run ended: the builder does not keep up, and a longer run would refuse triggers")
  end
  return result
end

---@param plan table the options, the nodes, the ports and the front end
---@return table result
return function(plan)
  local run, began = Building.new(plan), sim.now()
  local schedule = schedules[run.schedule](run)
  local unfinished, events, bytes = 0, 0, 0

  local function offer(message)
    message.missing, unfinished, events = #run.sources, unfinished + 1, events + message.events
    for _, size in ipairs(message.sizes) do bytes = bytes + size end
    schedule.offer(message)
    while #run.finished > 0 do unfinished = unfinished - run.finished:recv() end
  end
  local result = run.front.run(offer, function(on) run.warm, run.measuring = true, on or run.flat_out end)
  if schedule.flush then schedule.flush() end
  while unfinished > 0 do unfinished = unfinished - run.finished:recv() end
  run:stop()

  if run.flat_out then result.duration = sim.now() - began end
  return summarise(run, result, bytes / math.max(events, 1))
end
