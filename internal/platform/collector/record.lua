-- Makes the record that a cluster stores for a line: its text, its origin, its level, and a JSON line's own fields.
-- It follows level.lua and json.lua in one script.
--
-- VictoriaLogs drops a record that is over one of its limits, and crashes on one that names a stream's field twice. So
-- every name here is flat and unique, and what does not fit is left out of the fields. It is still in the text.

-- The names that the collector and the store use, beside all that start with "kubernetes.".
local RESERVED = {
  [""] = true, _msg = true, _stream = true, _stream_id = true, _time = true,
  kubernetes = true, level = true, log = true, stream = true,
}

-- Goes before a program's name that is reserved.
local ASIDE = "json."

-- The longest text, and the most that the text and the whole record may take as JSON. The store takes 1900 KiB.
local MAX_TEXT, MAX_ENCODED_TEXT, MAX_ENCODED_RECORD = 512 * 1024, 1024 * 1024, 1800 * 1024

-- The store drops lines once those that arrive together from one container have 2,000 names, counting the fields of
-- the line at hand on top. Lines with few fields have a reserve, so that wide lines do not crowd them out.
local MAX_FIELDS, MAX_NAMES, FEW_FIELDS, MAX_NAMES_WITH_RESERVE = 500, 1000, 50, 1450

-- The names in use are forgotten after this many seconds, or when all containers together have this many.
local NAMES_SECONDS, MAX_NAMES_IN_ALL = 3600, 50000

-- What Fluent Bit prints at each try to deliver. Shipped, these lines would fill the buffer that they are about.
local RETRY_LINES = {
  "^%b[] %b[] %[engine%] failed to flush chunk",
  "^%b[] %b[] %[output:http:",
  "^%b[] %b[] %[http_client%]",
  "^%b[] %b[] %[upstream%]",
  "^%b[] %b[] %[net%]",
  "^%b[] %b[] %[storage%] cannot mmap/read chunk", -- while as many chunks as it may hold are being sent
  "^%b[] %b[] %[[%w/_.]+%.c:%d+ errno=%d+%]",
}

local in_use = { since = 0, count = 0, by_container = {} }

---@param container string
---@param timestamp number
---@return { count: integer, has: table<string, boolean> }
local function names_of(container, timestamp)
  if timestamp > in_use.since + NAMES_SECONDS or in_use.count > MAX_NAMES_IN_ALL then
    in_use = { since = timestamp, count = 0, by_container = {} }
  end
  in_use.by_container[container] = in_use.by_container[container] or { count = 0, has = {} }
  return in_use.by_container[container]
end

-- A name that is already aside moves again, so that no two names become one.
---@param name string
---@param value string
---@return string
local function stored_name(name, value)
  local start = 1
  while name:sub(start, start + #ASIDE - 1) == ASIDE do
    start = start + #ASIDE
  end
  local bare = name:sub(start)
  local passes_for_fail2ban = bare == "app" and (value == "fail2ban" or start > 1)
  if RESERVED[bare] or bare:find("^kubernetes%.") or passes_for_fail2ban then
    return ASIDE .. name
  end
  return name
end

-- Returns the most bytes that a text can take as JSON. A short one is not worth reading.
---@param text string
---@return integer
local function encoded_size(text)
  if #text < 64 then
    return 6 * #text
  end
  local size = #text
  for controls in text:gmatch("%c+") do
    size = size + 5 * #controls
  end
  for marks in text:gmatch('["\\]+') do
    size = size + #marks
  end
  return size
end

-- Returns the start of a text, as much as the store is sure to take, in valid UTF-8.
---@param whole string
---@return string
local function shorten(whole)
  local text = valid_utf8(whole:sub(1, MAX_TEXT + 4))
  local length = MAX_TEXT
  while #text > MAX_ENCODED_TEXT / 6 and encoded_size(text:sub(1, length)) > MAX_ENCODED_TEXT do
    length = length / 2
  end
  if #text <= length then
    return text
  end
  while text:find("^[\128-\191]", length + 1) do
    length = length - 1
  end
  return text:sub(1, length) .. " [truncated]"
end

---@param record table<string, string>
---@param fields Fields
---@param names { count: integer, has: table<string, boolean> }
local function add_own_fields(record, fields, names)
  local room, added = MAX_ENCODED_RECORD - encoded_size(record.log), 0
  local max_names = #fields.names <= FEW_FIELDS and MAX_NAMES_WITH_RESERVE or MAX_NAMES
  for _, own_name in ipairs(fields.names) do
    local value = shorten(fields.texts[own_name])
    local name = stored_name(valid_utf8(own_name), value)
    local size = encoded_size(name) + encoded_size(value)
    local name_is_allowed = #name <= MAX_NAME and (names.has[name] or names.count < max_names)
    if name_is_allowed and size <= room then
      if not names.has[name] then
        names.has[name], names.count, in_use.count = true, names.count + 1, in_use.count + 1
      end
      record[name], room, added = value, room - size, added + 1
    end
    if added == MAX_FIELDS then
      return
    end
  end
end

---@param text string
---@param fields Fields?
---@return Level
local function level_of(text, fields)
  local line = setmetatable({ log = text }, fields and {
    __index = function(_, name)
      return fields.numbers[name] or fields.texts[name]
    end,
  })
  return select(3, set_level("", 0, line)).level
end

---@param line string
---@return boolean
local function is_about_a_retry(line)
  for _, pattern in ipairs(RETRY_LINES) do
    if line:find(pattern) then
      return true
    end
  end
  return false
end

-- The entry point. A record comes with its line in log and its node in node, and a container's with its file and its
-- stream too. Code -1 drops it.
---@param tag string
---@param timestamp number
---@param read table<string, string>
---@return integer code, number timestamp, table<string, string> record
function make_record(tag, timestamp, read)
  local text = read.log or ""
  -- The store would put a complaint in the place of an empty message.
  local record = { log = text == "" and " " or shorten(text) }
  if tag == "host.fail2ban" then
    record.app, record.hostname, record.level = "fail2ban", read.node, level_of(text)
    return 2, timestamp, record
  end

  local file = (read.file or ""):match("^.*/(.*)") or ""
  local source, pod, namespace, container = file:match("^(([^_]+)_([^_]+)_(.+))%-%x+%.log")
  if namespace == "log-collector" and is_about_a_retry(text) then
    return -1, timestamp, read
  end
  record["kubernetes.namespace_name"], record["kubernetes.pod_name"] = namespace, pod
  record["kubernetes.container_name"], record["kubernetes.host"] = container, read.node
  local fields = read_fields(text)
  record.level, record.stream = level_of(text, fields), read.stream
  if fields then
    add_own_fields(record, fields, names_of(source or "", timestamp))
  end
  return 2, timestamp, record
end
