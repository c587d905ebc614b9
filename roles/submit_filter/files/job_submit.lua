-- Slurm's job_submit/lua entry points: describes a request as one job, and has the rules judge it.

local LIBRARY = "/usr/local/lib/clustertool-filter/"
local current_policy = dofile(LIBRARY .. "policy.lua")
local facts_about = dofile(LIBRARY .. "facts.lua")
local rules = dofile(LIBRARY .. "rules.lua")

local function given(value)
  if value ~= "" and value ~= slurm.NO_VAL then
    return value
  end
end

-- Slurm's names for accounts and QOS ignore case.
local function lowered(text)
  return given(text) and text:lower()
end

local function split(list)
  local items = {}
  for item in (list or ""):gmatch("[^,]+") do
    items[#items + 1] = item
  end
  return items
end

-- The partition that Slurm will choose once the filter has passed the job.
local function implied_partition(request, partitions)
  local reservation = given(request.reservation) and slurm.reservations[request.reservation]
  if reservation and given(reservation.partition) then
    return reservation.partition
  end
  for name, partition in pairs(partitions) do
    if partition.flag_default == 1 then
      return name
    end
  end
end

local function judge(job, request, partitions, checks)
  local policy, warning = current_policy()
  if warning then
    slurm.log_user("%s", warning)
  end
  if not policy then
    return slurm.ERROR
  end
  job.limits, job.policy = partitions, policy
  job.facts = function(part)
    return facts_about(job.uid, part)
  end
  for _, check in ipairs(checks) do
    local refusal = check(job)
    if refusal then
      slurm.log_user("%s", refusal)
      slurm.log_info("submit filter: refused %s: %s", job.user, refusal)
      return slurm.ESLURM_ACCESS_DENIED
    end
  end
  if job.new_qos then
    request.qos = job.new_qos
  end
  if job.new_minutes then
    request.time_limit = job.new_minutes
  end
  return slurm.SUCCESS
end

local function submit(request, partitions)
  if request.user_id == 0 then
    return slurm.SUCCESS
  end
  local job = {
    uid = request.user_id,
    user = request.user_name or tostring(request.user_id),
    partitions = split(given(request.partition) or implied_partition(request, partitions)),
    account = lowered(request.account or request.default_account),
    names_account = given(request.account),
    qos = split(lowered(request.qos)),
    default_qos = lowered(request.default_qos),
    minutes = given(request.time_limit),
    least_minutes = given(request.time_min),
  }
  local checks = {
    rules.blocked, rules.account, rules.access, rules.time, rules.default_time, rules.file_systems, rules.ssh_keys,
  }
  return judge(job, request, partitions, checks)
end

-- Only what changes is judged, so that a job from before a stricter policy can still be held or shortened.
local function modify(request, record, partitions, uid)
  if uid == 0 then
    return slurm.SUCCESS
  end
  -- The record may lack its owner's name, and the request's fields are looked up by the request's user.
  if request.user_id ~= record.user_id then
    slurm.log_user("%s", "The job is another user's. Leave out UserId.")
    return slurm.ESLURM_ACCESS_DENIED
  end
  local job = {
    uid = record.user_id,
    user = request.user_name or tostring(record.user_id),
    partitions = split(given(request.partition) or record.partition),
    -- An empty account is the default one.
    account = lowered(request.account == "" and request.default_account or request.account or record.account),
    names_account = true,
    qos = split(lowered(request.qos or record.qos)),
    minutes = given(request.time_limit) or given(record.time_limit),
    least_minutes = given(request.time_min) or (record.time_min > 0 and given(record.time_min)),
  }
  -- Slurm lets only its operators and coordinators touch another's job, and only operators lengthen one.
  local is_owner = uid == record.user_id
  local asked = math.max(given(request.time_limit) or 0, given(request.time_min) or 0)
  local is_longer = asked > (given(record.time_limit) or 0)
  local is_hold = request.priority == 0
  local is_moved = request.partition or request.account or request.qos
  local checks = {}
  local function add(check, condition)
    checks[#checks + 1] = condition and check or nil
  end
  add(rules.blocked, is_owner and (is_moved or is_longer or not is_hold))
  add(rules.account, request.account)
  add(rules.access, request.partition)
  add(rules.time, request.partition or request.qos or (is_owner and is_longer))
  return #checks == 0 and slurm.SUCCESS or judge(job, request, partitions, checks)
end

-- Slurm accepts a job whose filter fails, and tells only its log.
local function guarded(entry)
  return function(...)
    local is_ok, result = pcall(entry, ...)
    if is_ok then
      return result
    end
    slurm.log_error("submit filter: %s", tostring(result))
    slurm.log_user("The submit filter failed. Show this to the cluster's staff: %s", tostring(result))
    return slurm.ERROR
  end
end

slurm_job_submit = guarded(submit)
slurm_job_modify = guarded(modify)
current_policy()
return slurm.SUCCESS
