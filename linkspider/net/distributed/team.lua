-- Who is at work on a run, and who reports it. The hash at `base` holds the site's runs by their names.

local function keep()
  for _, name in pairs(key) do call('PEXPIRE', name, KEPT + given.lease) end
  call('PEXPIRE', base, KEPT + given.lease)
end

local function remove(worker)
  give_back(worker)
  call('ZREM', key.workers, worker)
end

local function discard(keys, spared)
  for name, each in pairs(keys) do
    if not spared[name] then call('UNLINK', each) end
  end
end

local function is_in_progress(keys)
  return call('ZCOUNT', keys.workers, now, '+inf') > 0 and call('HEXISTS', keys.run, 'status') == 0
end

local function instance_to_join(stale)
  local runs, found = call('HGETALL', base), nil
  for n = 1, #runs, 2 do
    local name, keys = runs[n], keys_of(runs[n + 1])
    if is_in_progress(keys) then
      if name == given.name or (given.name == '' and not found) then found = runs[n + 1] end
    elseif call('HEXISTS', keys.run, 'status') == 0 then
      for _, worker in ipairs(call('ZRANGE', keys.workers, 0, -1)) do stale[#stale + 1] = worker end
      discard(keys, {})
      call('HDEL', base, name)
    elseif name == given.name and name ~= '' then
      if not given.resumes or call('HGET', keys.run, 'ending') == 'finished' then found = runs[n + 1] end
    end
  end
  return found
end

local function enter()
  local stale = {}
  local instance, role = instance_to_join(stale), 'joined'
  if instance then
    key = keys_of(instance)
    if about('status') then return { 'over', instance, call('HGETALL', key.run) } end
    -- It is still being set up; or it stops short, and the next sitting cannot begin before it has.
    local stops_short = given.resumes and about('ending') and about('ending') ~= 'finished'
    if stops_short or not about('is_ready') then return { 'early', instance, {} } end
    if about('settings') ~= given.settings then return { 'unlike', instance, call('HGETALL', key.run) } end
  else
    instance, role = given.instance, 'opened'
    call('HSET', base, given.name, instance)
    call('HSET', key.run, 'settings', given.settings, 'budget', given.budget, 'opened_at', now)
  end
  call('ZADD', key.workers, now + given.lease, me)
  call('SADD', key.crawling, me)
  for _, worker in ipairs(stale) do call('SADD', key.dismissed, worker) end
  keep()
  local run = call('HGETALL', key.run)
  table.insert(run, 'age')
  table.insert(run, tostring(now - about('opened_at')))
  return { role, instance, run }
end

function operations.describe()
  for field, value in pairs(given.fields) do call('HSET', key.run, field, value) end
end

function operations.beat() return call('SMEMBERS', key.dismissed) end

function operations.leave() remove(me) end

local function another_has_renewed(leases)
  for worker, lease in pairs(leases) do
    if worker ~= me and (call('ZSCORE', key.workers, worker) or lease) ~= lease then return true end
  end
end

-- The last to hand in reports. The others wait for that, in case it dies.
function operations.hand_in()
  if call('SISMEMBER', key.crawling, me) == 1 then give_back(me) end
  if given.quits and call('ZCARD', key.workers) > 1 then
    -- The others may have been killed a moment ago.
    if not another_has_renewed(given.leases) then
      return { 'waiting', call('ZRANGE', key.workers, 0, -1, 'WITHSCORES') }
    end
    remove(me)
    return { 'left', {} }
  end
  local is_worse = given.ending == 'failed' and about('ending') == 'max_time'
  if given.ending ~= '' and (is_worse or not about('ending')) then
    call('HSET', key.run, 'ending', given.ending, 'message', given.message)
  end
  local reporter = about('reporter')
  local is_taken = reporter and call('ZSCORE', key.workers, reporter)
  if reporter ~= me and (is_taken or call('SCARD', key.crawling) > 0) then return { 'waiting', {} } end
  call('HSET', key.run, 'reporter', me)
  return { 'reporting', call('HGETALL', key.run) }
end

function operations.publish()
  operations.describe()
  discard(key, { run = true, dismissed = true })
end

if operation == 'enter' then return enter() end
if not about('settings') then return redis.error_reply('LOST') end
if call('SISMEMBER', key.dismissed, me) == 1 then return redis.error_reply('DISMISSED') end
if about('status') and operation == 'hand_in' then return { 'over', call('HGETALL', key.run) } end
if about('status') and operation == 'exchange' then return { about('ending'), now, 0, {}, {}, {} } end
if not call('ZSCORE', key.workers, me) then return redis.error_reply('DISMISSED') end
call('ZADD', key.workers, now + given.lease, me)
for _, worker in ipairs(call('ZRANGEBYSCORE', key.workers, '-inf', '(' .. now)) do
  remove(worker)
  call('SADD', key.dismissed, worker)
end
local reply = operations[operation]() or 0
if operation ~= 'known' then keep() end -- a key is made anew each time that it has been empty
return reply
