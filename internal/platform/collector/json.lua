-- Reads a JSON line into flat fields, named and valued as VictoriaLogs would have them. It follows level.lua in one
-- script.
--
-- Fluent Bit's own reader, Merge_Log, hands numbers to Lua as doubles, which rounds an id above 2^53. Here a number
-- stays the text that it was printed as.

-- VictoriaLogs stores no longer name. It also bounds how deep read_object recurses.
local MAX_NAME = 128

-- Bounds the memory that one line takes.
local MAX_READ = 1000

local REPLACEMENT = "\239\191\189"

-- The sequences of UTF-8 that are longer than a byte.
local SEQUENCES = {
  "^[\194-\223][\128-\191]",
  "^[\225-\236\238\239][\128-\191][\128-\191]",
  "^\224[\160-\191][\128-\191]",
  "^\237[\128-\159][\128-\191]",
  "^\240[\144-\191][\128-\191][\128-\191]",
  "^[\241-\243][\128-\191][\128-\191][\128-\191]",
  "^\244[\128-\143][\128-\191][\128-\191]",
}

local ESCAPES = { b = "\b", f = "\f", n = "\n", r = "\r", t = "\t", ['"'] = '"', ["\\"] = "\\", ["/"] = "/" }

---@param candidate string a byte above 127, and the continuation bytes after it
---@return string
local function valid_sequence(candidate)
  for _, pattern in ipairs(SEQUENCES) do
    local sequence = candidate:match(pattern)
    if sequence then
      return sequence .. REPLACEMENT:rep(#candidate - #sequence)
    end
  end
  return REPLACEMENT:rep(#candidate)
end

-- Replaces each byte that is not UTF-8. Fluent Bit would leave some out, and so could make one name into another.
---@param text string
---@return string
local function valid_utf8(text)
  return (text:gsub("[\128-\255][\128-\191]*", valid_sequence))
end

---@param code integer
---@return string
local function encode_utf8(code)
  local function continuation(unit)
    return 0x80 + math.floor(code / unit) % 64
  end
  if code < 0x80 then
    return string.char(code)
  elseif code < 0x800 then
    return string.char(0xC0 + math.floor(code / 0x40), continuation(1))
  elseif code >= 0xD800 and code < 0xE000 then
    return REPLACEMENT
  elseif code < 0x10000 then
    return string.char(0xE0 + math.floor(code / 0x1000), continuation(0x40), continuation(1))
  end
  return string.char(0xF0 + math.floor(code / 0x40000), continuation(0x1000), continuation(0x40), continuation(1))
end

-- Each reader takes the position at which its value starts, and returns the value and the position after it. It
-- returns nothing if the text is not JSON.

---@param text string
---@param at integer
---@return string?, integer?
local function read_escape(text, at)
  local high, low = text:match("^\\u([dD][89abAB]%x%x)\\u([dD][c-fC-F]%x%x)", at)
  if high then
    return encode_utf8(0x10000 + (tonumber(high, 16) - 0xD800) * 0x400 + tonumber(low, 16) - 0xDC00), at + 12
  end
  local code = text:match("^\\u(%x%x%x%x)", at)
  if code then
    return encode_utf8(tonumber(code, 16)), at + 6
  end
  return ESCAPES[text:sub(at + 1, at + 1)], at + 2
end

---@param text string
---@param at integer
---@return string?, integer?
local function read_string(text, at)
  local parts
  at = at + 1
  while true do
    local stop = text:find('["\\]', at)
    if not stop then
      return nil
    end
    local part = text:sub(at, stop - 1)
    if text:sub(stop, stop) == '"' then
      return parts and table.concat(parts) .. part or part, stop + 1
    end
    local character, after = read_escape(text, stop)
    if not character then
      return nil
    end
    parts, at = parts or {}, after
    parts[#parts + 1] = part .. character
  end
end

-- Takes an array or an object as the text that it is.
---@param text string
---@param start integer
---@return string?, integer?
local function read_whole(text, start)
  local depth, at = 0, start
  repeat
    at = text:find('[%[%]{}"]', at)
    local mark = at and text:sub(at, at)
    if mark == '"' then
      at = select(2, read_string(text, at))
    elseif mark then
      depth, at = depth + ((mark == "[" or mark == "{") and 1 or -1), at + 1
    end
    if not at then
      return nil
    end
  until depth == 0
  return text:sub(start, at - 1), at
end

---@param name string
---@return boolean
local function is_level_field(name)
  for _, level_field in ipairs(FIELDS) do
    if name == level_field then
      return true
    end
  end
  return false
end

---@class Fields
---@field names string[] in the order of the line
---@field texts table<string, string>
---@field numbers table<string, number> the value of each field that is a number

-- Adds a field. Of two with one name the later counts, and null is no value. Past MAX_READ names, only a level's is
-- still taken.
---@param fields Fields
---@param name string
---@param value string
---@param is_literal boolean
local function add_field(fields, name, value, is_literal)
  if is_literal and value == "null" then
    return
  end
  if not fields.texts[name] then
    if #name > MAX_NAME or #fields.names >= MAX_READ and not is_level_field(name) then
      return
    end
    fields.names[#fields.names + 1] = name
  end
  fields.texts[name], fields.numbers[name] = value, is_literal and tonumber(value) or nil
end

---@param text string
---@param at integer
---@param prefix string
---@param fields Fields
---@return integer? after
local function read_object(text, at, prefix, fields)
  local after_empty = text:match("^{%s*}()", at)
  if after_empty then
    return after_empty
  end
  local separator
  at = at + 1
  repeat
    local key, value
    at = text:match('^%s*()"', at)
    if at then
      key, at = read_string(text, at)
    end
    at = key and text:match("^%s*:%s*()", at)
    if not at then
      return nil
    end
    local name, opening, is_literal = prefix .. key, text:sub(at, at), false
    if opening == "{" and #name < MAX_NAME then
      at = read_object(text, at, name .. ".", fields)
    elseif opening == "{" or opening == "[" then
      value, at = read_whole(text, at)
    elseif opening == '"' then
      value, at = read_string(text, at)
    else
      is_literal = true
      value, at = text:match("^([%w.+-]+)()", at)
    end
    if not at then
      return nil
    end
    if value then
      add_field(fields, name, value, is_literal)
    end
    separator, at = text:match("^%s*([,}])()", at)
  until separator ~= ","
  return at
end

-- Returns the fields of a line that is one JSON object, and nothing for any other line.
---@param line string
---@return Fields?
local function read_fields(line)
  local start = line:match("^%s*(){")
  if not start then
    return nil
  end
  local fields = { names = {}, texts = {}, numbers = {} }
  local after = read_object(line, start, "", fields)
  return after and not line:find("%S", after) and fields or nil
end
