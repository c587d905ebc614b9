-- Each rule takes a job, as job_submit.lua describes it, and returns why it is refused, or nothing.

local rules = {}

local function contains(list, wanted)
  for _, item in ipairs(list) do
    if item == wanted then
      return true
    end
  end
  return false
end

local function because(reason)
  return reason == "" and "." or ": " .. reason:gsub("%.$", "") .. "."
end

local function as_time(minutes)
  local days = math.floor(minutes / 1440)
  local clock = string.format("%02.0f:%02.0f:00", math.floor(minutes / 60) % 24, minutes % 60)
  return days > 0 and string.format("%.0f-%s", days, clock) or clock
end

function rules.blocked(job)
  local reason = job.policy.blocked[job.user]
  return reason and ("You may not run jobs at present%s Contact %s."):format(because(reason), job.policy.contact)
end

function rules.account(job)
  local policy, account = job.policy, job.account
  local own = policy.members[job.user]
  local choose = own and "Choose one of yours with -A: " .. table.concat(own, ", ") .. "."
  if policy.require_account and not job.names_account and (not own or #own > 1) then
    return "Name the account to charge. " .. (choose or "Use -A ACCOUNT.")
  end
  if account and policy.blocked_accounts[account] then
    local text = "The account %s is closed to jobs%s Use another with -A, or contact %s."
    return text:format(account, because(policy.blocked_accounts[account]), policy.contact)
  end
  if policy.check_accounts and not account then
    return ("You have no account to charge jobs to. Ask %s for one."):format(policy.contact)
  end
  -- An account that the cluster file doesn't declare is left to Slurm.
  if policy.check_accounts and own and policy.accounts[account] and not contains(own, account) then
    return ("You are not in the account %s. %s"):format(account, choose)
  end
end

function rules.access(job)
  for _, name in ipairs(job.partitions) do
    local access = job.policy.partitions[name]
    if access and not access.users[job.user] then
      local groups = #access.groups == 0 and {} or job.facts("groups")
      if not groups then
        local text = "Your groups can't be looked up just now, and the partition %s needs them. Try again in a minute, or tell %s."
        return text:format(name, job.policy.contact)
      end
      local is_member = false
      for _, group in ipairs(access.groups) do
        is_member = is_member or contains(groups, group)
      end
      if not is_member then
        local text = "You may not use the partition %s. Choose another with -p, or ask %s for access."
        return text:format(name, job.policy.contact)
      end
    end
  end
end

local function qos_of(job)
  return job.qos[1] or job.default_qos or job.policy.default_qos
end

local function extended_limit(job, name)
  local extension = job.policy.extensions[job.user]
  local applies = extension and (next(extension.partitions) == nil or extension.partitions[name])
  return math.max(job.limits[name].max_time, applies and extension.minutes or 0)
end

-- Slurm would accept a job that is too long for its partition, and never start it.
function rules.time(job)
  local policy = job.policy
  local is_extended = contains(job.qos, policy.extension_qos)
  if is_extended and not policy.extensions[job.user] then
    local text = "The QOS %s is for users with a time extension. Leave out --qos, or ask %s for one."
    return text:format(policy.extension_qos, policy.contact)
  end
  -- Slurm would give the job the QOS's own limit, or its --time-min, whatever the partition and the extension.
  if is_extended and not job.minutes then
    return ("A job in the QOS %s must say how long it runs. Add --time."):format(policy.extension_qos)
  end
  -- An update can leave the least time above the limit, and backfill then goes by the least.
  local minutes = math.max(job.minutes or 0, job.least_minutes or 0)
  local flag = minutes == job.minutes and "--time" or "--time-min"
  local too_short, can_run = {}, false
  for _, name in ipairs(job.partitions) do
    local most = job.limits[name] and job.limits[name].max_time
    local fits = not most or minutes <= most
    too_short[#too_short + 1] = not fits and name or nil
    can_run = can_run or fits or (job.least_minutes or minutes) <= most
  end
  -- A QOS that the cluster file doesn't declare may lift the limit by itself.
  local qos = qos_of(job)
  if #too_short == 0 or (not is_extended and (can_run or not policy.qos[qos])) then
    return
  end
  for _, name in ipairs(too_short) do
    local most = extended_limit(job, name)
    if minutes > most then
      local text = "You may run for %s at most in the partition %s. Lower %s, or ask %s for an extension."
      return text:format(as_time(most), name, flag, policy.contact)
    end
  end
  if not is_extended and job.qos[1] and job.qos[1] ~= policy.default_qos then
    return ("Your time extension can't be used with the QOS %s. Leave out --qos, or lower --time."):format(qos)
  end
  if not job.minutes then
    return "To use your time extension, add --time."
  end
  job.new_qos = not is_extended and policy.extension_qos
end

-- Slurm gives a job with no time the limit of its QOS, even one that no partition of the job allows.
function rules.default_time(job)
  local of_qos, most = job.policy.qos[qos_of(job)], 0
  if job.minutes or not of_qos or not of_qos.minutes then
    return
  end
  for _, name in ipairs(job.partitions) do
    local limits = job.limits[name]
    if not limits or limits.default_time ~= slurm.NO_VAL then
      return
    end
    most = math.max(most, limits.max_time)
  end
  job.new_minutes = most > 0 and most < of_qos.minutes and most
end

function rules.file_systems(job)
  local faults = job.policy.file_systems and job.facts("file_systems") or {}
  if #faults > 0 then
    local text = "%s, so your job would be likely to fail. Try again later, or tell %s."
    return text:format(table.concat(faults, "; "), job.policy.contact)
  end
end

function rules.ssh_keys(job)
  local remedies = job.policy.ssh_keys and job.facts("ssh_keys") or {}
  if #remedies > 0 then
    return "Others could read your SSH keys or add their own. Run this, and submit again: " .. table.concat(remedies, "; ")
  end
end

return rules
