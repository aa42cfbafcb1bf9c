-- The shared queue. A URL is queued, then claimed by one worker, and done once that worker has stored its
-- outcome and acknowledged it. The run's `budget` field is what remains of max_links.

local MAX_CLAIMS_PER_HOST = 32

-- Return up to `limit` of a host's first members of the queue, without removing them.
local function peek(host, limit)
  return call('ZRANGEBYLEX', key.queue, '[' .. host .. ' ', '(' .. host .. '!', 'LIMIT', 0, limit)
end

local function enqueue(digest, record)
  local host, order = record:match('^(%S*) (%S*)')
  call('HSET', key.urls, digest, 'q' .. record)
  call('ZADD', key.queue, 0, host .. ' ' .. order .. ' ' .. digest)
  if host ~= SITE and call('SISMEMBER', key.held, host) == 0 then
    call('ZADD', key.hosts, 'NX', now, host)
  end
end

local function next_order() return string.format('0%010x', call('HINCRBY', key.run, 'order', 1)) end

-- Move a URL from the queue to this worker's claims, and return its entry.
local function claim(digest, record, uses_budget)
  local host, order, entry = record:match('^(%S*) (%S*) (.*)$')
  call('ZREM', key.queue, host .. ' ' .. order .. ' ' .. digest)
  call('HSET', key.urls, digest, 'c' .. record)
  call('HSET', key.claims, digest, this_worker)
  if uses_budget then call('HINCRBY', key.run, 'budget', -1) end
  return entry
end

-- Queue all URLs that a worker has claimed again, and mark the worker as no longer crawling.
local function release_claims(worker)
  local claims = call('HGETALL', key.claims)
  for n = 1, #claims, 2 do
    if claims[n + 1] == worker then
      enqueue(claims[n], call('HGET', key.urls, claims[n]):sub(2))
      call('HDEL', key.claims, claims[n])
      call('HDEL', key.waits, claims[n])
      call('HINCRBY', key.run, 'budget', 1)
    end
  end
  call('SREM', key.crawling, worker)
  call('SREM', key.at_site, worker)
end

-- Queue a URL unless it has been seen before.
local function add(digest, host, last_scan, delay, is_deferred, entry)
  if call('HEXISTS', key.urls, digest) == 1 then return end
  if host ~= SITE and call('HSETNX', key.delays, host, delay) == 1 and is_deferred then
    call('SADD', key.held, host)
  end
  -- New URLs come first, in the order they were found. The others follow, least recently checked first.
  local order
  if last_scan > 0 then order = string.format('1%010x', last_scan) else order = next_order() end
  enqueue(digest, host .. ' ' .. order .. ' ' .. entry)
end

-- Mark a URL as done, if this worker has claimed it or it has not been seen before.
local function acknowledge(digest, outcome)
  if call('HGET', key.claims, digest) == this_worker then
    call('HSET', key.urls, digest, 'd' .. outcome)
    call('HDEL', key.claims, digest)
    call('HDEL', key.waits, digest)
  else
    call('HSETNX', key.urls, digest, 'd' .. outcome)
  end
end

-- Claim up to `limit` of a host's URLs, append their entries to `claimed`, and return their number.
local function claim_from_host(host, limit, claimed)
  -- Any claimed URL may redirect, and its target then also counts towards max_links.
  limit = math.min(limit, math.ceil((get_run_field('budget') - call('HLEN', key.claims)) / 2))
  if limit <= 0 then return 0 end
  local members = peek(host, limit)
  for _, member in ipairs(members) do
    local digest = member:match('%S*$')
    claimed[#claimed + 1] = claim(digest, call('HGET', key.urls, digest):sub(2), true)
  end
  return #members
end

-- Claim URLs of the offsite hosts that are due, except hosts for which the worker still has URLs waiting.
local function claim_offsite(free_slots, full_hosts, claimed)
  local skipped = {}
  for _, host in ipairs(full_hosts) do skipped[host] = true end
  local due_hosts = call('ZRANGEBYSCORE', key.hosts, '-inf', now, 'LIMIT', 0, free_slots + #full_hosts)
  for _, host in ipairs(due_hosts) do
    if free_slots > 0 and not skipped[host] then
      local delay = tonumber(call('HGET', key.delays, host))
      local limit = math.min(free_slots, MAX_CLAIMS_PER_HOST)
      if delay > 0 then limit = 1 end
      local count = claim_from_host(host, limit, claimed)
      if count == 0 and #peek(host, 1) > 0 then return end -- max_links allows no more claims
      free_slots = free_slots - count
      if #peek(host, 1) > 0 then
        call('ZADD', key.hosts, now + delay, host)
      else
        call('ZREM', key.hosts, host)
      end
    end
  end
end

local function claim_urls(capacity)
  local claimed = {}
  local is_site_busy = claim_from_host(SITE, capacity.site, claimed) > 0 or capacity.is_site_busy
  if is_site_busy then call('SADD', key.at_site, this_worker) else call('SREM', key.at_site, this_worker) end
  -- The deferred hosts are resumed once no onsite URL is queued or being checked.
  if call('SCARD', key.at_site) == 0 and #peek(SITE, 1) == 0 then
    for _, host in ipairs(call('SMEMBERS', key.held)) do call('ZADD', key.hosts, now, host) end
    call('DEL', key.held)
  end
  if tonumber(get_run_field('budget')) > 0 then
    claim_offsite(capacity.offsite, capacity.full_hosts, claimed)
  end
  return claimed
end

-- Set the run's ending if no URL is claimed and no more can be.
local function detect_end()
  if call('HLEN', key.claims) > 0 then return end
  if call('ZCARD', key.queue) == 0 then
    call('HSETNX', key.run, 'ending', 'finished')
  elseif tonumber(get_run_field('budget')) <= 0 then
    call('HSETNX', key.run, 'ending', 'max_links')
  end
end

-- Apply a worker's buffered updates. The order matters: no worker may get a URL before the events that its
-- check needs, or see a page as done before its links are queued.
function operations.apply_updates()
  for _, event in ipairs(args.events) do call('RPUSH', key.news, now .. ' ' .. event) end
  for _, url in ipairs(args.added) do add(unpack(url)) end
  for _, url in ipairs(args.stored) do acknowledge(unpack(url)) end
  for name, increment in pairs(args.counts) do call('HINCRBY', key.tally, name, increment) end
end

-- Apply a worker's updates, and return the state of the run, its newly claimed URLs and the new events.
function operations.sync()
  operations.apply_updates()
  if args.is_ready then call('HSET', key.run, 'is_ready', 1) end
  local claimed = {}
  if get_run_field('is_ready') and not get_run_field('ending') then
    claimed = claim_urls(args.capacity)
    detect_end()
  end
  local pending = call('ZCARD', key.queue) + call('HLEN', key.claims)
  local events = call('LRANGE', key.news, args.events_received, -1)
  return { get_run_field('ending') or '', now, pending, claimed, events, call('HGETALL', key.tally) }
end

-- Return 1 or 0 for each digest: whether the URL is queued, claimed or done.
function operations.has_seen()
  local seen = {}
  for n, digest in ipairs(args.digests) do seen[n] = call('HEXISTS', key.urls, digest) end
  return seen
end

-- Claim an onsite URL that a redirect has led to, or wait for its check. `waiter` is the digest of the URL
-- whose check needs the outcome. It is empty if a check has already downloaded the page. The reply is:
--   'done', outcome    the URL has been checked
--   'circle', ''       the URL's check is itself waiting for the waiter, so waiting would deadlock
--   'claimed', entry   the URL was new or queued, and this worker has now claimed it
--   'ours', ''         this worker had already claimed it
--   'theirs', ''       another worker has claimed it
function operations.claim_or_join()
  local digest, waiter = args.digest, args.waiter
  local value = call('HGET', key.urls, digest) or ('q' .. SITE .. ' ' .. next_order() .. ' ' .. args.entry)
  local state, rest = value:sub(1, 1), value:sub(2)
  call('HDEL', key.waits, waiter)
  if state == 'd' then return { 'done', rest } end
  local blocker = digest
  while blocker and blocker ~= waiter do blocker = call('HGET', key.waits, blocker) end
  if blocker then return { 'circle', '' } end
  if waiter ~= '' then call('HSET', key.waits, waiter, digest) end
  if state == 'q' then return { 'claimed', claim(digest, rest, waiter ~= '') } end
  if call('HGET', key.claims, digest) == this_worker then return { 'ours', '' } end
  return { 'theirs', '' }
end

-- Count a URL as a query variant of its page. Return 0 if the page already has `limit` others, else 1.
function operations.count_variant()
  if call('SISMEMBER', key.counted, args.digest) == 1 then return 1 end
  if tonumber(call('HGET', key.variants, args.page) or 0) >= args.limit then return 0 end
  call('HINCRBY', key.variants, args.page, 1)
  return call('SADD', key.counted, args.digest)
end

-- Hand out a host's URLs without delay, after a worker has given up on one of its servers. URLs on that
-- server need no request, and the host lock still spaces out the requests for any others.
function operations.give_up_host()
  call('HSET', key.delays, args.host, 0)
  call('ZADD', key.hosts, 'XX', now, args.host)
end

-- Try to lock a host for one request. Return 0 on success, or else the milliseconds to wait before retrying.
function operations.lock_host()
  local lock = call('HGET', key.gates, args.host) or 0
  local free_at = tonumber(lock)
  if not free_at then
    -- A worker holds the lock. If that worker has stopped crawling, release the lock for it.
    if call('SISMEMBER', key.crawling, lock) == 0 then
      call('HSET', key.gates, args.host, now + args.delay)
    end
    return args.delay
  end
  if free_at >= now then return free_at - now + 1 end
  call('HSET', key.gates, args.host, this_worker)
  return 0
end

-- Release a host's lock. It can be taken again after the delay.
function operations.unlock_host()
  call('HSET', key.gates, args.host, now + args.delay)
end
