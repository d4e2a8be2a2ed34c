-- Gives every log record a level.

---@param tag string
---@param timestamp number
---@param record table<string, any>
---@return integer code, number timestamp, table<string, any> record
function set_level(tag, timestamp, record)
  record.level = type(record.log) == "string" and record.log:sub(1, 256):match("^level=(%a+)") or "info"
  return 2, timestamp, record
end
