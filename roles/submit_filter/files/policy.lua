-- Returns a function that gives the policy in force, and a warning if that is not the deployed one.

local DEPLOYED = "/etc/slurm/submit_policy.lua"
local LAST_GOOD = "/var/lib/clustertool-filter/last_good.lua"
local FORMAT = 1
local TABLES = {"blocked", "blocked_accounts", "partitions", "extensions", "qos", "accounts", "members"}

local policy, policy_text, last_logged

local function read(path)
  local file = assert(io.open(path))
  local text, cause = file:read("*a")
  file:close()
  return assert(text, cause)
end

local function parse(text, path)
  local loaded = assert((loadstring or load)(text, "@" .. path))()
  assert(type(loaded) == "table" and loaded.format == FORMAT, path .. " holds no policy of format " .. FORMAT)
  for _, key in ipairs(TABLES) do
    assert(type(loaded[key]) == "table", path .. " has no " .. key)
  end
  return loaded
end

local function keep(text)
  local file = assert(io.open(LAST_GOOD .. ".new", "w"))
  assert(file:write(text))
  assert(file:close())
  assert(os.rename(LAST_GOOD .. ".new", LAST_GOOD))
end

-- The text is compared, since Lua can't see a file's time.
local function refresh()
  local text = read(DEPLOYED)
  if text ~= policy_text then
    policy, policy_text = parse(text, DEPLOYED), text
    local is_kept, cause = pcall(keep, text)
    if not is_kept then
      slurm.log_error("submit filter: no copy of the policy was kept: %s", cause)
    end
  end
end

local function recall()
  policy = parse(read(LAST_GOOD), LAST_GOOD)
end

return function()
  local is_current, cause = pcall(refresh)
  if is_current then
    last_logged = nil
    return policy
  end
  if cause ~= last_logged then
    slurm.log_error("submit filter: %s; `clustertool deploy` puts the policy back", tostring(cause))
    last_logged = cause
  end
  if policy or pcall(recall) then
    return policy, "The queue policy can't be read, so the last good one applies. Tell " .. tostring(policy.contact) .. "."
  end
  return nil, "The queue policy, " .. DEPLOYED .. ", can't be read. Ask the cluster's staff to deploy it again."
end
