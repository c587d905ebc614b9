-- Returns a function of a uid and a part (groups, file_systems or ssh_keys) that gives that part's lines,
-- or nil if they can't be had. slurmctld holds its locks meanwhile, so it only ever asks submit-facts,
-- through a client that gives up after a second, and leaves a late part alone for a while.

local CLIENT = "/usr/local/libexec/clustertool/ask-facts"
local PAUSE = 30

local paused_until, known, last_logged = {}, {}, 0

local function ask(uid, part)
  local pipe = io.popen(string.format("exec %s %s %.0f 2>&1", CLIENT, part, uid))
  if not pipe then
    return nil, "could not run " .. CLIENT
  end
  local lines = {}
  for line in pipe:lines() do
    lines[#lines + 1] = line
  end
  pipe:close()
  local status = table.remove(lines)
  return status == "done" and lines or nil, status
end

return function(uid, part)
  local now = os.time()
  local key = part == "file_systems" and part or part .. uid
  local last = known[key]
  -- One question a second is enough for a burst of jobs.
  if last and last.time == now then
    return last.lines
  end
  if now >= (paused_until[part] or 0) then
    local lines, status = ask(uid, part)
    if lines then
      known[key] = {time = now, lines = lines}
      return lines
    end
    paused_until[part] = status == "late" and now + PAUSE or nil
    if now >= last_logged + PAUSE then
      slurm.log_error("submit filter: submit-facts gave no %s: %s", part, tostring(status))
      last_logged = now
    end
  end
  -- Membership outlasts an outage. A fault may have been mended, and must not go on refusing jobs.
  return part == "groups" and last and last.lines or nil
end
