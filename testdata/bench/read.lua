-- Reads a CSV file.
result { rows = #csv.read(params { file = "rows.csv" }.file) }
