-- The bytes of the fragments, for a builder that checks them.
local detector = {}

---Returns a function that gives the bytes of any fragment, so that a destination needs no copy to check them.
---@return fun(message: BuilderMessage, source: integer): string
function detector.new()
  local random, bytes = sim.random("detector"), {}
  for i = 1, 4099 do bytes[i] = string.char(random:int(0, 255)) end
  local noise = table.concat(bytes)
  return function(message, source)
    local from, size = (message.number * 31 + source * 257) % #bytes, message.sizes[source]
    while #noise < from + size do noise = noise .. noise end
    return (string.pack("<I4I4", message.number % 2 ^ 32, source) .. noise:sub(from + 1, from + size)):sub(1, size)
  end
end

---Ends the run, naming the first wrong byte, unless the bytes are those expected.
---@param bytes string
---@param expected string
---@param message BuilderMessage
---@param from node
---@param to node
function detector.check(bytes, expected, message, from, to)
  if bytes == expected then return end
  local at = 1
  while bytes:byte(at) == expected:byte(at) do at = at + 1 end
  error(("event %d: the fragment from %s reached %s wrong, from byte %d of %d"):format(
    message.number, from.name, to.name, at - 1, #expected), 0)
end

return detector
