-- Prints the record for the line on standard input, with a byte that UTF-8 lacks after each name and value.
local script, tag, file = ...
dofile(script)
local _, _, record = make_record(tag, 0, { log = io.read("*a"), stream = "stdout", node = "core", file = file })
for name, value in pairs(record) do
  io.write(name, "\255", value, "\255")
end
