-- Shorthand for the lists of published figures that weft validate reads.
local figures = {}

---Returns a function that reads one column of the first row whose cells match `where`.
---@param column string
---@param where? table
---@return fun(rows: table[]): number
function figures.cell(column, where)
  return function(rows)
    for _, row in ipairs(rows) do
      local matches = true
      for key, value in pairs(where or {}) do matches = matches and row[key] == value end
      if matches then return row[column] end
    end
    error("the experiment gave no such row")
  end
end

---Returns a function that adds a figure from Heeley's thesis to `list`. They all come from one run of `script`.
---@param list table[]
---@param place string the table, figure or section of the thesis
---@param tolerance number in percent
---@param script string
---@param arguments? table
---@return fun(name: string, published: number, role: string, model: function, own_tolerance?: number)
function figures.heeley(list, place, tolerance, script, arguments)
  return function(name, published, role, model, own_tolerance)
    list[#list + 1] = {
      name = name, source = "Heeley, " .. place, published = published, tolerance_percent = own_tolerance or tolerance,
      role = role, script = script, params = arguments, model = model,
    }
  end
end

return figures
