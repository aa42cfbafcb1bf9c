-- The frontier. A URL is queued, then claimed by one worker, and done once that has stored its outcome.

local MOST_TO_ONE_HOST = 32

local function first_in(lane, most)
  return call('ZRANGEBYLEX', key.queue, '[' .. lane .. ' ', '(' .. lane .. '!', 'LIMIT', 0, most)
end

local function line_up(digest, record)
  local lane, order = record:match('^(%S*) (%S*)')
  call('HSET', key.urls, digest, 'q' .. record)
  call('ZADD', key.queue, 0, lane .. ' ' .. order .. ' ' .. digest)
  if lane ~= SITE and call('SISMEMBER', key.held, lane) == 0 then call('ZADD', key.hosts, 'NX', now, lane) end
end

local function next_order() return string.format('0%010x', call('HINCRBY', key.run, 'order', 1)) end

local function claim(digest, record, counts)
  local lane, order, entry = record:match('^(%S*) (%S*) (.*)$')
  call('ZREM', key.queue, lane .. ' ' .. order .. ' ' .. digest)
  call('HSET', key.urls, digest, 'c' .. record)
  call('HSET', key.claims, digest, me)
  if counts then call('HINCRBY', key.run, 'budget', -1) end
  return entry
end

local function give_back(worker)
  local claims = call('HGETALL', key.claims)
  for n = 1, #claims, 2 do
    if claims[n + 1] == worker then
      line_up(claims[n], call('HGET', key.urls, claims[n]):sub(2))
      call('HDEL', key.claims, claims[n])
      call('HDEL', key.waits, claims[n])
      call('HINCRBY', key.run, 'budget', 1)
    end
  end
  call('SREM', key.crawling, worker)
  call('SREM', key.at_site, worker)
end

local function add(digest, lane, last_scan, delay, is_held, entry)
  if call('HEXISTS', key.urls, digest) == 1 then return end
  if lane ~= SITE and call('HSETNX', key.delays, lane, delay) == 1 and is_held then
    call('SADD', key.held, lane)
  end
  -- New links first, in the order in which they were found; then those that have waited longest.
  local order = last_scan > 0 and string.format('1%010x', last_scan) or next_order()
  line_up(digest, lane .. ' ' .. order .. ' ' .. entry)
end

local function acknowledge(digest, outcome)
  if call('HGET', key.claims, digest) == me then
    call('HSET', key.urls, digest, 'd' .. outcome)
    call('HDEL', key.claims, digest)
    call('HDEL', key.waits, digest)
  else
    call('HSETNX', key.urls, digest, 'd' .. outcome)
  end
end

local function take(lane, most, taken)
  -- Each claim may turn out to be a redirect, whose target counts too.
  most = math.min(most, math.ceil((about('budget') - call('HLEN', key.claims)) / 2))
  local members = most > 0 and first_in(lane, most) or {}
  for _, member in ipairs(members) do
    local digest = member:match('%S*$')
    taken[#taken + 1] = claim(digest, call('HGET', key.urls, digest):sub(2), true)
  end
  return #members
end

local function take_offsite(room, full, taken)
  local skipped = {}
  for _, host in ipairs(full) do skipped[host] = true end
  for _, host in ipairs(call('ZRANGEBYSCORE', key.hosts, '-inf', now, 'LIMIT', 0, room + #full)) do
    if room > 0 and not skipped[host] then
      local delay = tonumber(call('HGET', key.delays, host))
      local count = take(host, delay > 0 and 1 or math.min(room, MOST_TO_ONE_HOST), taken)
      if count == 0 and #first_in(host, 1) > 0 then return end -- max_links leaves no room
      room = room - count
      if #first_in(host, 1) > 0 then call('ZADD', key.hosts, now + delay, host) else call('ZREM', key.hosts, host) end
    end
  end
end

local function hand_out(wanted)
  local taken = {}
  local is_at_site = take(SITE, wanted.site, taken) > 0 or wanted.is_at_site
  call(is_at_site and 'SADD' or 'SREM', key.at_site, me)
  if call('SCARD', key.at_site) == 0 and #first_in(SITE, 1) == 0 then
    for _, host in ipairs(call('SMEMBERS', key.held)) do call('ZADD', key.hosts, now, host) end
    call('DEL', key.held)
  end
  if tonumber(about('budget')) > 0 then take_offsite(wanted.offsite, wanted.full, taken) end
  return taken
end

local function notice_end()
  if call('HLEN', key.claims) > 0 then return end
  if call('ZCARD', key.queue) == 0 then
    call('HSETNX', key.run, 'ending', 'finished')
  elseif tonumber(about('budget')) <= 0 then
    call('HSETNX', key.run, 'ending', 'max_links')
  end
end

-- In this order: nobody may get a URL before the news that it needs, or see a page done before its links.
function operations.put()
  for _, item in ipairs(given.news) do call('RPUSH', key.news, now .. ' ' .. item) end
  for _, url in ipairs(given.added) do add(unpack(url)) end
  for _, url in ipairs(given.stored) do acknowledge(unpack(url)) end
  for name, more in pairs(given.tally) do call('HINCRBY', key.tally, name, more) end
end

function operations.exchange()
  operations.put()
  if given.is_ready then call('HSET', key.run, 'is_ready', 1) end
  local taken = {}
  if about('is_ready') and not about('ending') then
    taken = hand_out(given.wanted)
    notice_end()
  end
  local pending = call('ZCARD', key.queue) + call('HLEN', key.claims)
  local news = call('LRANGE', key.news, given.heard, -1)
  return { about('ending') or '', now, pending, taken, news, call('HGETALL', key.tally) }
end

function operations.known()
  local known = {}
  for n, digest in ipairs(given.digests) do known[n] = call('HEXISTS', key.urls, digest) end
  return known
end

-- A redirect has led to an onsite URL, whose check the waiter needs. With no waiter, the URL was read on the way.
function operations.join()
  local digest, waiter = given.digest, given.waiter
  local value = call('HGET', key.urls, digest) or ('q' .. SITE .. ' ' .. next_order() .. ' ' .. given.entry)
  local state, rest = value:sub(1, 1), value:sub(2)
  call('HDEL', key.waits, waiter)
  if state == 'd' then return { 'done', rest } end
  local ahead = digest
  while ahead and ahead ~= waiter do ahead = call('HGET', key.waits, ahead) end
  if ahead then return { 'circle', '' } end
  if waiter ~= '' then call('HSET', key.waits, waiter, digest) end
  if state == 'q' then return { 'claimed', claim(digest, rest, waiter ~= '') } end
  return { call('HGET', key.claims, digest) == me and 'ours' or 'theirs', '' }
end

function operations.count_variant()
  if call('SISMEMBER', key.counted, given.digest) == 1 then return 1 end
  if tonumber(call('HGET', key.variants, given.page) or 0) >= given.most then return 0 end
  call('HINCRBY', key.variants, given.page, 1)
  return call('SADD', key.counted, given.digest)
end

-- Its links need no request, or not all of them. The gate still paces those that do.
function operations.give_up()
  call('HSET', key.delays, given.host, 0)
  call('ZADD', key.hosts, 'XX', now, given.host)
end

-- Gives 0 if the host is now this worker's to ask, else the milliseconds until it is worth trying again.
function operations.enter_gate()
  local gate = call('HGET', key.gates, given.host) or 0
  local free_at = tonumber(gate)
  if not free_at then
    if call('SISMEMBER', key.crawling, gate) == 0 then call('HSET', key.gates, given.host, now + given.delay) end
    return given.delay
  end
  if free_at >= now then return free_at - now + 1 end
  call('HSET', key.gates, given.host, me)
  return 0
end

function operations.leave_gate()
  call('HSET', key.gates, given.host, now + given.delay)
end
