-- Gives every log record a level: trace, debug, info, warn, error or fatal.
--
-- A JSON line names its level in a field. Any other line is matched against known formats, each anchored at its
-- front, so that a word later in the message never decides. The default is info.
--
-- This is Lua 5.1, for LuaJIT in Fluent Bit and gopher-lua in croft. It passes through Helm and Flux on its way to a
-- cluster, so it must hold no dollar sign and no doubled opening brace.

---@alias Level "trace"|"debug"|"info"|"warn"|"error"|"fatal"

-- How many bytes of a line are looked at, which makes a huge line as cheap as a short one.
local FRONT = 256

-- The names of the level field, in JSON and in logfmt.
local FIELDS = { "level", "lvl", "severity", "log.level" }

---@type table<string, Level>
local WORDS = {}
for level, words in pairs({
  trace = "trace trc",
  debug = "debug dbg verbose",
  info = "info inf information informational notice log",
  warn = "warn wrn warning",
  error = "error err eror severe",
  fatal = "fatal ftl panic pnc dpanic crit critical alert emerg emergency",
}) do
  for word in words:gmatch("%a+") do
    WORDS[word] = level
  end
end

---@type table<integer, Level>
local SYSLOG = { [0] = "fatal", "fatal", "fatal", "error", "warn", "info", "info", "debug" }

-- By tens. Bunyan counts the same way.
---@type Level[]
local PINO = { "trace", "debug", "info", "warn", "error", "fatal" }

---@type table<string, Level>
local KLOG = { I = "info", W = "warn", E = "error", F = "fatal" }

-- Copyparty says CRIT of any failed request, and carries on.
---@type table<string, Level>
local COPYPARTY = { LOG = "info", BTW = "info", WARN = "warn", CRIT = "error" }

-- A date, a time or both, with the space after it.
local TIMESTAMP = "^%[?%d+[-/:]%d[-/:.,+%dTZAPM]*%]?%s+"

-- The date of a line from Pocket ID or syslog.
local MONTH_AND_DAY = "^%u%l%l +%d%d? +"

-- Each captures a level word from what follows the timestamp, if there is one. A word in lower case needs
-- punctuation to tell it from prose. PostgreSQL's DETAIL, HINT and STATEMENT are left at info, so that the error they
-- belong to counts once.
local LABELS = {
  "^(%u+)[%s:]", -- zerolog's WRN, slog's default, Python's WARNING:root:
  "^(%a+)\t", -- zap, VictoriaMetrics and its kin
  "^(%a+): ", -- "panic: ", "warning: "
  "^%[ *(%a+) *%]", -- nginx, CoreDNS, Fluent Bit
  "^%S+ +%[%d+%]:? (%u+)[ :]", -- PostgreSQL after its time zone, fail2ban after its logger
  "^%[[^%]]*%] (%u+)[ :]", -- oauth2-proxy and Gatus, after [source]
  "^[-|] (%u+) +[-|] ", -- Python, as time - LEVEL - message
  "^%- %S+ %- (%u+) %- ", -- Python, as time - logger - LEVEL - message
  "^%d[%d.e+]*\t(%a+)\t", -- zap, with seconds since the epoch
  "^(fatal) error: ", -- the Go runtime
  '^{"level": ?"(%a+)"', -- JSON that was cut short, and so not merged
}

-- Gatus, oauth2-proxy and Glance mostly print no level, but open a failure with one of these words.
local FAILURES = { Cannot = true, Error = true, Failed = true, Unable = true }

-- The tables in which programs keep their schema's version. They find a new database by failing to read theirs.
local VERSION_TABLES = {
  schema_version = true, schema_migrations = true, migrations = true, goose_db_version = true, alembic_version = true,
}

-- What is printed as an error or worse in the ordinary course of a start or a stop. Each is anchored at the front of
-- a message, and counts as a warning.
local ROUTINE = {
  -- PostgreSQL, to a client that comes too early or stays too long.
  "^the database system is starting up",
  "^the database system is not yet accepting connections",
  "^the database system is shutting down",
  "^terminating connection due to administrator command",
  -- node_exporter, on a machine with no udev. Only the disks' model names are lost.
  "^Failed to open directory, disabling udev device properties",
}

---@param word string?
---@return Level?
local function from_word(word)
  return word and WORDS[word:lower()]
end

---@param value any a level field's value, of whatever type
---@return Level?
local function from_value(value)
  if type(value) == "string" then
    -- Only the start counts: slog writes a level between two others as INFO+2.
    local word, digits = value:sub(1, FRONT):match("^%s*(%a*)(%d*)")
    if word ~= "" then
      return from_word(word)
    end
    value = tonumber(digits)
  end
  if type(value) == "number" then
    return SYSLOG[value] or PINO[math.floor(value / 10)]
  end
end

---@param fields table<string, any>
---@return Level?
local function from_fields(fields)
  for _, name in ipairs(FIELDS) do
    local level = from_value(fields[name])
    if level then
      return level
    end
  end
end

-- Reads pair after pair from the front, so that level= inside a quoted message or after prose is not taken for one.
---@param text string
---@return Level?
local function from_logfmt(text)
  local at = 1
  while true do
    local key, quote, start = text:match('^([%w_.@-]+)=("?)()', at)
    if not key then
      return nil
    end
    local stop = text:find(quote == "" and " " or '"', start, true)
    while stop and quote ~= "" and text:sub(stop - 1, stop - 1) == "\\" do
      stop = text:find('"', stop + 1, true)
    end
    if not stop then
      return nil
    end
    local level = from_fields({ [key] = text:sub(start, stop - 1) })
    if level then
      return level
    end
    at = stop + #quote + 1
  end
end

---@param message string
---@return Level?
local function from_label(message)
  for _, pattern in ipairs(LABELS) do
    local level = from_word(message:match(pattern))
    if level then
      return level
    end
  end
end

---@param message string
---@return Level?
local function from_copyparty(message)
  -- The source is a name, or an address and a port, padded to a column.
  local source, label = message:match("^(%S+ +%d* *)(%u+): ")
  return source and #source > 21 and COPYPARTY[label] or nil
end

---@param message string
---@return Level?
local function from_opening(message)
  return FAILURES[message:match("^%[[^%]]*%] (%a+)[ :]") or message:match("^(%a+) ") or ""] and "error" or nil
end

-- The first and last lines of a traceback, and what the warnings module prints.
---@param line string
---@return Level?
local function from_python(line)
  if line:find("^Traceback %(most recent") or line:find("^[%w_.]*Error: ") or line:find("^[%w_.]*Exception: ") then
    return "error"
  end
  return line:find("^%S+%.py:%d+: %a*Warning: ") and "warn" or nil
end

---@param text string
---@return Level?
local function from_text(text)
  local line = text:sub(1, FRONT)
  if line:find("\27", 1, true) then
    line = line:gsub("\27%[[%d;]*%a", "")
  end
  -- The space ends a last word like any other.
  line = line .. " "

  local _, date = line:find(TIMESTAMP)
  if not date and line:find(MONTH_AND_DAY .. "%d%d:") then
    _, date = line:find(MONTH_AND_DAY)
  end
  if not date then
    return from_logfmt(line) or KLOG[line:match("^(%u)%d%d%d%d %d%d:") or ""] or from_label(line) or from_python(line)
  end
  local _, time = line:find(TIMESTAMP, date + 1)
  local message = line:sub((time or date) + 1)
  return from_label(message) or from_copyparty(message) or from_logfmt(message) or from_opening(message)
end

-- CloudNativePG wraps each of PostgreSQL's messages in a line of its own, which is always at info.
---@param record table<string, any>
---@return Level?
local function from_wrapped(record)
  return record.logger == "postgres" and from_value(record["record.error_severity"]) or nil
end

-- Finds the message in a line of PostgreSQL's, bare or wrapped, or in one of slog's.
---@param record table<string, any>
---@return string?
local function message_of(record)
  if type(record["record.message"]) == "string" then
    return record["record.message"]
  end
  local line = type(record.log) == "string" and record.log:sub(1, FRONT) or ""
  return line:match("^%S+ %S+ %S+ %[%d+%] %u+:  (.*)") or line:match('^time=%S+ level=%u+ source=%S+ msg="(.*)')
end

---@param record table<string, any>
---@return boolean
local function is_routine(record)
  local message = message_of(record) or ""
  for _, pattern in ipairs(ROUTINE) do
    if message:find(pattern) then
      return true
    end
  end
  return VERSION_TABLES[message:match('^relation "([%w_]+)" does not exist') or ""] or false
end

-- The entry point. A record has its line in log, over a JSON line's fields, whose nested names are joined by dots.
-- Code 2 tells Fluent Bit to take the record and keep its own timestamp, at full precision.
---@param _tag string
---@param timestamp number
---@param record table<string, any>
---@return integer code, number timestamp, table<string, any> record
function set_level(_tag, timestamp, record)
  record.level = from_wrapped(record) or from_fields(record) or type(record.log) == "string" and from_text(record.log) or "info"
  if (record.level == "error" or record.level == "fatal") and is_routine(record) then
    record.level = "warn"
  end
  return 2, timestamp, record
end
