-- Tracks the workers of a run, chooses the one that writes the report, and dispatches the operation.
-- The hash at `key_prefix` maps the names of the site's runs to their instance IDs.

local function renew_expiry()
  for _, name in pairs(key) do call('PEXPIRE', name, KEY_TTL + args.lease) end
  call('PEXPIRE', key_prefix, KEY_TTL + args.lease)
end

local function remove_worker(worker)
  release_claims(worker)
  call('ZREM', key.workers, worker)
end

local function delete_keys(keys, keep)
  for name, redis_key in pairs(keys) do
    if not keep[name] then call('UNLINK', redis_key) end
  end
end

local function is_in_progress(keys)
  return call('ZCOUNT', keys.workers, now, '+inf') > 0 and call('HEXISTS', keys.run, 'status') == 0
end

-- Return the instance ID of the run to join, or nil. Runs whose workers have all died are deleted on the way,
-- and their workers are appended to `stale_workers`.
local function instance_to_join(stale_workers)
  local runs, found = call('HGETALL', key_prefix), nil
  for n = 1, #runs, 2 do
    local name, keys = runs[n], instance_keys(runs[n + 1])
    if is_in_progress(keys) then
      if name == args.name or (args.name == '' and not found) then found = runs[n + 1] end
    elseif call('HEXISTS', keys.run, 'status') == 0 then
      for _, worker in ipairs(call('ZRANGE', keys.workers, 0, -1)) do
        stale_workers[#stale_workers + 1] = worker
      end
      delete_keys(keys, {})
      call('HDEL', key_prefix, name)
    elseif name == args.name and name ~= '' then
      if not args.resume or call('HGET', keys.run, 'ending') == 'finished' then found = runs[n + 1] end
    end
  end
  return found
end

-- Join a run or open a new one. Return a role, the instance ID and the run's fields. The role is 'joined',
-- 'opened', 'over' (already reported), 'early' (retry later) or 'unlike' (the settings differ).
local function join_run()
  local stale_workers = {}
  local instance, role = instance_to_join(stale_workers), 'joined'
  if instance then
    key = instance_keys(instance)
    if get_run_field('status') then return { 'over', instance, call('HGETALL', key.run) } end
    -- The worker must wait if the run is still being set up. It must also wait if it wants to resume a run
    -- that is ending early, because the next session cannot begin until this one is over.
    local is_ending_early = args.resume and get_run_field('ending') and get_run_field('ending') ~= 'finished'
    if is_ending_early or not get_run_field('is_ready') then return { 'early', instance, {} } end
    if get_run_field('settings') ~= args.settings then
      return { 'unlike', instance, call('HGETALL', key.run) }
    end
  else
    instance, role = args.instance, 'opened'
    call('HSET', key_prefix, args.name, instance)
    call('HSET', key.run, 'settings', args.settings, 'budget', args.budget, 'opened_at', now)
  end
  call('ZADD', key.workers, now + args.lease, this_worker)
  call('SADD', key.crawling, this_worker)
  for _, worker in ipairs(stale_workers) do call('SADD', key.dismissed, worker) end
  renew_expiry()
  local run = call('HGETALL', key.run)
  table.insert(run, 'age')
  table.insert(run, tostring(now - get_run_field('opened_at')))
  return { role, instance, run }
end

-- Set fields of the run's hash.
function operations.describe()
  for field, value in pairs(args.fields) do call('HSET', key.run, field, value) end
end

-- Return the dismissed workers. Like every operation, it also renews this worker's lease.
function operations.heartbeat() return call('SMEMBERS', key.dismissed) end

function operations.leave() remove_worker(this_worker) end

-- Return true if another worker has renewed its lease since `leases` was read.
local function another_has_renewed(leases)
  for worker, lease in pairs(leases) do
    if worker ~= this_worker and (call('ZSCORE', key.workers, worker) or lease) ~= lease then return true end
  end
end

-- Stop crawling. The last worker to do so writes the report, and the others poll this in case it dies.
-- The reply is 'reporting', 'waiting', or 'left' if a worker that `is_leaving` could leave the run to others.
function operations.finish()
  if call('SISMEMBER', key.crawling, this_worker) == 1 then release_claims(this_worker) end
  if args.is_leaving and call('ZCARD', key.workers) > 1 then
    -- The others may have been killed a moment ago, so wait until one of them shows that it is alive.
    if not another_has_renewed(args.leases) then
      return { 'waiting', call('ZRANGE', key.workers, 0, -1, 'WITHSCORES') }
    end
    remove_worker(this_worker)
    return { 'left', {} }
  end
  local overrides_ending = args.ending == 'failed' and get_run_field('ending') == 'max_time'
  if args.ending ~= '' and (overrides_ending or not get_run_field('ending')) then
    call('HSET', key.run, 'ending', args.ending, 'message', args.message)
  end
  local reporter = get_run_field('reporter')
  local has_live_reporter = reporter and call('ZSCORE', key.workers, reporter)
  if reporter ~= this_worker and (has_live_reporter or call('SCARD', key.crawling) > 0) then
    return { 'waiting', {} }
  end
  call('HSET', key.run, 'reporter', this_worker)
  return { 'reporting', call('HGETALL', key.run) }
end

-- Store the run's result for the waiting workers, and delete the keys that are no longer needed.
function operations.publish()
  operations.describe()
  delete_keys(key, { run = true, dismissed = true })
end

-- The entry point. It checks that the run and this worker's lease still exist, renews the lease, dismisses
-- the workers whose leases have expired, and runs the operation. A run has a status once it is published.
if operation == 'join_run' then return join_run() end
if not get_run_field('settings') then return redis.error_reply('LOST') end
if call('SISMEMBER', key.dismissed, this_worker) == 1 then return redis.error_reply('DISMISSED') end
if get_run_field('status') and operation == 'finish' then return { 'over', call('HGETALL', key.run) } end
if get_run_field('status') and operation == 'sync' then
  return { get_run_field('ending'), now, 0, {}, {}, {} }
end
if not call('ZSCORE', key.workers, this_worker) then return redis.error_reply('DISMISSED') end
call('ZADD', key.workers, now + args.lease, this_worker)
for _, worker in ipairs(call('ZRANGEBYSCORE', key.workers, '-inf', '(' .. now)) do
  remove_worker(worker)
  call('SADD', key.dismissed, worker)
end
local reply = operations[operation]() or 0
-- Redis deletes a key that becomes empty, along with its expiry, so the expiry is set again after each write.
if operation ~= 'has_seen' then renew_expiry() end
return reply
