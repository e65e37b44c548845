-- One run of the builder: it joins the front end to a schedule. event_builder.run calls it with checked options.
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

---@param plan table the options, the nodes, the ports and the front end
---@return table result
return function(plan)
  local run, unfinished = Building.new(plan), 0
  local schedule = schedules[run.schedule](run)

  local function offer(message)
    message.missing, unfinished = #run.sources, unfinished + 1
    run.meter:offered(message)
    schedule.offer(message)
    while #run.finished > 0 do unfinished = unfinished - run.finished:recv() end
  end
  local totals = run.front.run(offer, function(on) run.meter:front_end_measures(on) end)
  if schedule.flush then schedule.flush() end
  while unfinished > 0 do unfinished = unfinished - run.finished:recv() end
  run:stop()
  return run.meter:result(totals)
end
