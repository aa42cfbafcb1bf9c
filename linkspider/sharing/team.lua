-- Who is at work on a run, and who reports it. The hash at `base` holds the site's runs by their names.

local function renew()
  call('ZADD', key.workers, 'XX', now + given.lease, me)
end

local function keep()
  for _, name in pairs(key) do call('PEXPIRE', name, KEPT + given.lease) end
  call('PEXPIRE', base, KEPT + given.lease)
end

local function remove(worker)
  give_back(worker)
  call('ZREM', key.workers, worker)
end

local function discard(keys, spared)
  for _, name in pairs(keys) do
    if name ~= spared then call('UNLINK', name) end
  end
end

local function is_in_progress(keys)
  return call('ZCOUNT', keys.workers, now, '+inf') > 0 and call('HEXISTS', keys.run, 'status') == 0
end

local function instance_to_join()
  local runs, found = call('HGETALL', base), nil
  for n = 1, #runs, 2 do
    local name, keys = runs[n], keys_of(runs[n + 1])
    if is_in_progress(keys) then
      if name == given.name or (given.name == '' and not found) then found = runs[n + 1] end
    elseif call('HEXISTS', keys.run, 'status') == 0 then
      discard(keys)
      call('HDEL', base, name)
    elseif name == given.name and name ~= '' then
      if not given.resumes or call('HGET', keys.run, 'ending') == 'finished' then found = runs[n + 1] end
    end
  end
  return found
end

local function enter()
  local instance, role = instance_to_join(), 'joined'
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
  keep()
  local run = call('HGETALL', key.run)
  table.insert(run, 'age')
  table.insert(run, tostring(now - about('opened_at')))
  return { role, instance, run }
end

function operations.describe()
  for field, value in pairs(given.fields) do call('HSET', key.run, field, value) end
end

function operations.beat() keep() end

function operations.leave() remove(me) end

-- The last to hand in reports. The others wait for that, in case it dies.
function operations.hand_in()
  if call('SISMEMBER', key.crawling, me) == 1 then give_back(me) end
  if given.quits and call('ZCARD', key.workers) > 1 then
    remove(me)
    return { 'left', {} }
  end
  local is_worse = given.ending == 'failed' and about('ending') == 'max_time'
  if given.ending ~= '' and (is_worse or not about('ending')) then
    call('HSET', key.run, 'ending', given.ending, 'message', given.message)
  end
  local reporter = about('reporter')
  if call('SCARD', key.crawling) > 0 or (reporter and call('ZSCORE', key.workers, reporter)) then
    return { 'waiting', {} }
  end
  call('HSET', key.run, 'reporter', me)
  return { 'reporting', call('HGETALL', key.run) }
end

function operations.publish()
  operations.describe()
  discard(key, key.run)
  keep()
end

if operation == 'enter' then return enter() end
if not about('settings') then return redis.error_reply('LOST') end
if about('status') and operation == 'hand_in' then return { 'over', call('HGETALL', key.run) } end
if about('status') and operation == 'exchange' then return { about('ending'), now, 0, {}, {}, {} } end
if not call('ZSCORE', key.workers, me) then return redis.error_reply('DISMISSED') end
renew()
for _, worker in ipairs(call('ZRANGEBYSCORE', key.workers, '-inf', '(' .. now)) do remove(worker) end
return operations[operation]() or 0
