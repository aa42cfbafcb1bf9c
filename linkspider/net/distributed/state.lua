-- What the workers of one run keep in Redis. A call runs state.lua, queue.lua and team.lua as one script.
-- The database is the record. All of this can be made again from it, and expires when nobody is at work.

local base, operation, me, given = ARGV[1], ARGV[2], ARGV[3], cjson.decode(ARGV[4])
local call = redis.call
local clock = call('TIME')
local now = clock[1] * 1000 + math.ceil(clock[2] / 1000) -- only Redis's clock is ever compared
local KEPT = 3600 * 1000
local SITE = '' -- the name of the site's own lane
local operations = {}

local NAMES = {
  'run', -- hash: its settings, number, counters, ending, reporter and result
  'workers', -- sorted set: each worker, by the end of its lease
  'dismissed', -- set: those whose lease ran out
  'crawling', -- set: those that have not handed in yet
  'at_site', -- set: those that are busy with the site's own URLs
  'urls', -- hash: a URL's digest to "q" or "c" and "lane order entry", or to "d" and its outcome
  'queue', -- sorted set, by spelling: "lane order digest"
  'claims', -- hash: a digest to the worker that has not acknowledged it yet
  'waits', -- hash: a digest to that of the check which it waits for
  'hosts', -- sorted set: each offsite lane with URLs, by when the next is handed out
  'held', -- set: lanes that wait until the site is crawled
  'delays', -- hash: a host to its delay
  'gates', -- hash: a host to the worker that is asking it, or to when it may be asked again
  'variants', -- hash: a page to the number of its queries
  'counted', -- set: the digests of those
  'news', -- list: what one worker has learnt and all must know
  'tally', -- hash: the counts of all workers together
}

local function keys_of(instance)
  local keys = {}
  for _, name in ipairs(NAMES) do keys[name] = base .. ':' .. instance .. ':' .. name end
  return keys
end

local key = keys_of(given.instance)

local function about(field) return call('HGET', key.run, field) end
